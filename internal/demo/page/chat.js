// The workspace: who the visitor is, the conversations, and the message box.
import { blockItems, drawBlock } from "./blocks.js";
import { closeDevice, deviceAnswers, openDevice } from "./device.js";
import { button, byId, el, setText, sync, toast } from "./dom.js";
import { act, look, looking, person, state } from "./store.js";

// The main channel is "channel", and any other goes by its id.
const places = () => ({
  ...Object.fromEntries(state.places.map(({ id, name, messages = [] }, i) => name
    ? [i ? id : "channel", { id, messages, name: `# ${name}`, about: state.rehearsed ? `Stands for ${id}` : "Every request gets a card here" }]
    : ["direct", { id, messages, name: "Direct messages", about: "From the bot to this person alone" }])),
  home: { name: "Home", about: "The bot's Home tab", messages: [] },
});
const here = () => places()[looking.place];

const avatar = (p) => el(`span.avatar.${p.handle}`, { "aria-hidden": true }, p.name.slice(0, 2));

function drawPeople() {
  sync(byId("people"), state.people.map((p) => ({
    key: p.id,
    from: p.id === state.me,
    draw: () => button([avatar(p), el("span", el("strong", p.name), el("small", p.role))], () => look({ person: p.id }),
      { "aria-pressed": p.id === state.me, "data-person": p.handle, title: `Act as ${p.name}, a sample ${p.role}` }),
  })));
}

const read = new Map(); // how many messages each person has seen in each place

function drawPlaces() {
  read.set(state.me + looking.place, here().messages.length);
  sync(byId("places"), Object.entries(places()).map(([place, { name, messages }]) => {
    const unread = messages.length - (read.get(state.me + place) ?? 0);
    const badge = place !== "channel" && unread > 0 && el("span.badge", { "aria-label": `${unread} unread` }, String(unread));
    return {
      key: place,
      from: [place === looking.place, badge && unread],
      draw: () => button([name, badge], () => look({ place }), { "aria-pressed": place === looking.place, "data-place": place }),
    };
  }));
}

// typedText undoes the brackets and escapes that Slack puts in a person's message.
const typedText = (wire) => wire
  .replace(/<([@#]?)([^|>]*)\|?([^>]*)>/g, (_, sigil, target, label) => sigil + (label || target))
  .replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

// surfaceAt takes what names a message, or Home.
const surfaceAt = (where) => ({
  use: (action, control, text) => act(action, { ...where, control, text }),
  open: (url) => deviceAnswers(url) && openDevice(url),
});

function drawMessage(m, continues) {
  const author = person(m.user);
  const channel = here().id;
  const surface = surfaceAt({ channel, ts: m.ts });
  const sent = new Date(m.ts * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const article = el("article.message", { "data-ts": m.ts },
    !continues && (author ? avatar(author) : el("img.avatar", { src: "/demo/icon.svg", alt: "" })),
    !continues && el("header",
      el("strong", author?.name ?? "Countersign"), el("span.tag", author ? "sample" : "app"),
      el("span.aside", sent), m.visible_to && el("span.aside", "· only visible to you"),
    ),
    el("div.blocks", m.blocks?.map((block) => drawBlock(block, surface)) ?? el("div.rich", el("p", typedText(m.text)))),
  );
  article.classList.toggle("ephemeral", Boolean(m.visible_to));
  return article;
}

// Short notices from one sender share a heading; a card always has its own.
function messageItems(messages) {
  const brief = (m) => m && !m.visible_to && (m.blocks?.length ?? 1) === 1;
  return messages.map((m, i) => {
    const last = messages[i - 1];
    const continues = Boolean(brief(m) && brief(last) && m.user === last.user && m.ts - last.ts < 60);
    return { key: m.ts, from: [m.edits, continues], draw: () => drawMessage(m, continues) };
  });
}

const homeItems = (view) => (view ? blockItems(view, surfaceAt({ view: view.id })) : []);

let shown = "";
let newest;
let pinned = true; // to the newest message

function drawFeed() {
  const feed = byId("feed");
  const home = looking.place === "home";
  const moved = shown !== (shown = state.me + looking.place);
  const last = here().messages.at(-1);
  const answered = newest !== (newest = last?.ts) && last?.visible_to;
  if (moved || answered) pinned = !home;
  feed.classList.toggle("blocks", home);
  sync(feed, home ? homeItems(state.home) : messageItems(here().messages));
  if (pinned) feed.scrollTop = feed.scrollHeight;
  else if (moved) feed.scrollTop = 0;
}

export function drawChat() {
  drawPeople();
  drawPlaces();
  setText("place-name", here().name);
  setText("place-about", here().about);
  byId("composer").hidden = looking.place === "home";
  byId("typed").placeholder = `Write as ${person(state.me).name}, or try /countersign`;
  drawFeed();
}

// suggest puts a command in a person's message box, for the visitor to send.
export function suggest(who, text) {
  closeDevice();
  look({ person: who, place: "channel", pane: "workspace" });
  byId("typed").value = text;
  byId("typed").focus();
  act("close-all");
}

// goToMessage opens a message's channel, and gives the message the focus, which highlights it.
function goToMessage({ channel, message: ts }) {
  const [place] = Object.entries(places()).find(([, { id, messages }]) => id === channel && messages.some((m) => m.ts === ts)) ?? [];
  if (!place) return toast("This person cannot see that message.");
  look({ place });
  pinned = false;
  const article = byId("feed").querySelector(`[data-ts="${ts}"]`);
  article.tabIndex = -1;
  article.focus({ preventScroll: true });
  article.scrollIntoView({ block: "start" });
}

export function listenToChat() {
  const feed = byId("feed");
  feed.onclick = (event) => {
    const link = event.target.closest("[data-message]");
    if (!link) return;
    event.preventDefault();
    goToMessage(link.dataset);
  };
  let top = 0;
  feed.onscroll = () => {
    const atEnd = feed.scrollHeight - feed.scrollTop - feed.clientHeight < 40;
    pinned = looking.place !== "home" && (atEnd || (pinned && feed.scrollTop >= top));
    top = feed.scrollTop;
  };
  new ResizeObserver(() => pinned && (feed.scrollTop = feed.scrollHeight)).observe(feed);
  byId("composer").onsubmit = async (event) => {
    event.preventDefault();
    const box = byId("typed");
    const text = box.value;
    box.value = "";
    pinned = true;
    if (!(await act("say", { channel: here().id, text }))) box.value ||= text;
  };
}
