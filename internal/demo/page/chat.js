// The workspace: who the visitor is, the conversations, and the message box.
import { blockItems, drawBlock } from "./blocks.js";
import { button, byId, el, setText, sync } from "./dom.js";
import { act, look, looking, person, state } from "./store.js";

const PLACES = {
  channel: { name: "# approvals", about: "Every request gets a card here" },
  direct: { name: "Direct messages", about: "From the bot to this person alone" },
  home: { name: "Home", about: "The bot's Home tab" },
};

const avatar = (p) => el(`span.avatar.${p.handle}`, { "aria-hidden": true }, p.name.slice(0, 2));

function drawPeople() {
  sync(byId("people"), state.people.map((p) => ({
    key: p.id,
    from: p.id === state.me,
    draw: () => button([avatar(p), el("span", el("strong", p.name), el("small", p.role))], () => look({ person: p.id }),
      { "aria-pressed": p.id === state.me, "data-person": p.handle, title: `Act as ${p.name}, a sample ${p.role}` }),
  })));
}

const read = new Map(); // how many direct messages each person has seen

function drawPlaces() {
  if (looking.place === "direct") read.set(state.me, state.direct.length);
  const unread = state.direct.length - (read.get(state.me) ?? 0);
  sync(byId("places"), Object.entries(PLACES).map(([place, { name }]) => {
    const badge = place === "direct" && unread > 0 && el("span.badge", { "aria-label": `${unread} unread` }, String(unread));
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

function drawMessage(m, continues) {
  const author = person(m.user);
  const direct = looking.place === "direct";
  const surface = { use: (action, control, text) => act(action, { direct, ts: m.ts, control, text }) };
  const sent = new Date(m.ts * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const article = el("article.message",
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

const homeItems = (view) => (view ? blockItems(view, { use: (action, control, text) => act(action, { view: view.id, control, text }) }) : []);

let shown = "";
let newest;
let pinned = true; // to the newest message

function drawFeed() {
  const feed = byId("feed");
  const home = looking.place === "home";
  const moved = shown !== (shown = state.me + looking.place);
  const last = home ? undefined : state[looking.place].at(-1);
  const answered = newest !== (newest = last?.ts) && last?.visible_to;
  if (moved || answered) pinned = !home;
  feed.classList.toggle("blocks", home);
  sync(feed, home ? homeItems(state.home) : messageItems(state[looking.place]));
  if (pinned) feed.scrollTop = feed.scrollHeight;
  else if (moved) feed.scrollTop = 0;
}

export function drawChat() {
  drawPeople();
  drawPlaces();
  setText("place-name", PLACES[looking.place].name);
  setText("place-about", PLACES[looking.place].about);
  byId("composer").hidden = looking.place === "home";
  byId("typed").placeholder = `Write as ${person(state.me).name}, or try /countersign`;
  drawFeed();
}

// suggest puts a command in a person's message box, for the visitor to send.
export function suggest(who, text) {
  look({ person: who, place: "channel", pane: "workspace" });
  byId("typed").value = text;
  byId("typed").focus();
  act("close-all");
}

export function listenToChat() {
  const feed = byId("feed");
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
    if (!(await act("say", { direct: looking.place === "direct", text }))) box.value ||= text;
  };
}
