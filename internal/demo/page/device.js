// A sample person's device: the responder page's own protocol code, with that
// person's key.
import { byId, el, setText, sync } from "./dom.js";
import { person, state } from "./store.js";

const { CountersignProtocol: Protocol, CountersignWords: Words, CountersignStatus: Status, CountersignExchange: Exchange } = globalThis;

let exchange = null; // about the challenge on screen
let stage = null; // the id of the part below the request
let denying = false;
let coded = false; // a code that Slack would take is on screen
let opener = null;
let turn = 0; // so that slow work cannot land on a later challenge
const remembered = new Map(); // the daily password, by person

export const deviceIsOpen = () => !byId("device").hidden;

// cover puts the conversation out of reach while a modal or the device is in front of it.
export function cover() {
  byId("chat").inert = deviceIsOpen() || !byId("modal").hidden;
  byId("overlay").hidden = !byId("chat").inert;
}

const isReviewLink = (url) => new URL(url).pathname.startsWith("/r/");

// deviceAnswers is false for setting up or proving a new key. That key is the
// visitor's own, and lives on the real responder page.
export function deviceAnswers(url) {
  const encoded = url.split("#cs1.")[1];
  return encoded ? JSON.parse(atob(encoded.replaceAll("-", "+").replaceAll("_", "/"))).role !== "enroll" : isReviewLink(url);
}

// Only a signed operation's challenge has no title.
const signed = () => !exchange.challenge.payload.title;

function drawPayload(p) {
  const reading = Words.read(p);
  const what = reading
    ? [["Action", reading.title], ...reading.rows.map(({ label, text }) => [label, text]), ...reading.copied]
    : [["You are", `${p.role === "approve" ? "approving" : "asking for"} ${p.request}`], ["Operation", p.title ?? p.operation], ...p.params];
  const rows = [
    ...what, ["Command", p.command], ["Preview", p.preview, el("strong", { id: "device-cut" })], ["Reason", p.reason],
    ["Requester", p.requester_name ?? p.requester], ["Site", p.site], ["Reference", reading && p.request],
  ];
  const lines = (text) => [...text.split("\n"), Status.localTime(text)].map((line) => el("div", Protocol.visible(line)));
  byId("device-payload").replaceChildren(...rows.filter(([, value]) => value).flatMap(([name, value, note]) => [el("dt", name), el("dd", lines(value), note)]));
}

// drawCut warns beside a preview of how much it leaves out. The warning stays once the server stops repeating it.
function drawCut(warning) {
  if (byId("device-cut") && warning) setText("device-cut", warning);
}

const PREVIEW = "countersign.preview";

function drawText(name, text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const listing = el("ol", lines.map((line) => el("li", line.split("\t").map(Protocol.visible).join("\t") || " ")));
  listing.style.setProperty("--digits", String(lines.length).length);
  const count = `${lines.length} ${lines.length === 1 ? "line" : "lines"}, all shown`;
  return el("figure", el("figcaption", name === PREVIEW ? "Preview" : Protocol.visible(name), el("span.aside", count)), listing);
}

// drawTexts takes texts that the exchange has checked against the challenge's digests.
function drawTexts(texts = []) {
  const previewLast = [...texts].sort(([a], [b]) => (a === PREVIEW) - (b === PREVIEW));
  sync(byId("device-texts"), previewLast.map(([name, text]) => ({ key: name, from: text, draw: () => drawText(name, text) })));
}

async function follow(url) {
  const response = await fetch(`/demo/${state.me}/link?url=${encodeURIComponent(url)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.headers.get("Challenge-Link");
}

function show(states) {
  for (const [id, shown] of Object.entries(states)) byId(id).hidden = !shown;
}

function draw() {
  const outcome = Status.outcome(exchange);
  const confirms = exchange.posts && exchange.challenge.payload.role === "request";
  const notes = Status.notes(exchange).map((note) => Protocol.visible(note.join(" ")));
  if (denying && !exchange.offersDenial) {
    denying = false;
    setText("device-problem", exchange.stopped ? "" : Status.denialFailures(exchange).undenied);
  }
  setText("device-notes", notes.length > 0 ? `Not covered by your answer:\n${notes.join(" · ")}` : "");
  drawTexts(exchange.challenge.texts);
  drawCut(Status.omission(exchange));
  setText("device-withheld", exchange.withheld);
  setText("device-forecast", outcome ? "" : Status.forecast(exchange));
  setText("device-answer", confirms ? "Confirm" : exchange.posts ? "Approve" : signed() ? "Sign" : "Get the code");
  setText("device-deny", denying ? "Back" : "Deny");
  setText("device-verdict", outcome?.heading ?? "");
  setText("device-standing", outcome?.text ?? "");
  byId("device-verdict").classList.toggle("good", Boolean(outcome?.good));
  const before = stage;
  stage = denying ? "device-denial" : outcome ? "device-outcome" : exchange.withheld ? "device-withheld" : coded ? "device-result" : "device-form";
  for (const id of ["device-denial", "device-outcome", "device-withheld", "device-form"]) show({ [id]: id === stage });
  show({ "device-just-asked": confirms, "device-disown": confirms, "device-deny": exchange.offersDenial });
  if (outcome) show({ "device-result": false });
  if (stage === "device-form" && exchange.challenge.texts) return; // the focus would scroll past them unread
  if (stage !== before) [...byId(stage).querySelectorAll("input, button")].find((control) => control.checkVisibility())?.focus();
}

async function present(url, mine) {
  try {
    const challenge = await Protocol.parse(isReviewLink(url) ? await follow(url) : url, 0);
    if (mine !== turn) return;
    drawPayload(challenge.payload);
    const known = remembered.get(state.me) === Protocol.passwordAt(Date.now());
    byId("password").value = known ? remembered.get(state.me) : "";
    byId("remember").checked = byId("device-entry").hidden = known;
    exchange = new Exchange(new URL("/api/v1/answers", location.href), challenge, draw);
  } catch (error) {
    if (mine === turn) setText("device-problem", error.message);
  }
}

// openDevice shows the challenge behind a link. It posts what the server takes, and hands any other answer to deliver.
export function openDevice(url, deliver) {
  opener = document.activeElement;
  exchange?.close();
  [stage, denying, coded] = [null, false, false];
  byId("device-payload").replaceChildren();
  drawTexts();
  byId("device-own").href = url;
  for (const id of ["form", "withheld", "denial", "result", "outcome", "deny"]) show({ [`device-${id}`]: false });
  for (const id of ["notes", "forecast"]) setText(`device-${id}`, "");
  byId("device-note").value = "";
  setText("device-title", `${person(state.me).name}'s device`);
  setText("device-problem", "");
  setText("password-hint", `Today it is ${Protocol.passwordAt(Date.now())}.`);
  byId("device-type").onclick = () => {
    closeDevice();
    deliver(byId("device-code").textContent);
  };
  byId("device").hidden = false;
  cover();
  byId("device").focus();
  present(url, ++turn);
  return true;
}

export function closeDevice() {
  const hadFocus = byId("device").contains(document.activeElement);
  turn++;
  exchange?.close();
  byId("device").hidden = true;
  cover();
  if (hadFocus) (opener.isConnected ? opener : byId("feed")).focus();
}

async function post(long, mine) {
  const { refusal } = await exchange.answer(long);
  if (mine === turn && !Status.outcome(exchange)) throw new Error(refusal || "The server did not confirm your answer. Try again.");
}

async function deny(note) {
  const mine = turn;
  const failure = await exchange.deny(note);
  if (mine === turn) setText("device-problem", failure);
}

async function answer() {
  const mine = turn;
  const { challenge, posts } = exchange;
  const password = Protocol.parsePassword(byId("password").value);
  byId("device-result").hidden = true;
  if (!password) throw new Error("The daily password is five digits.");
  if (Protocol.secondsLeft(challenge, Date.now()) === 0) throw new Error("The challenge has expired. Get a new one in Slack.");
  if (byId("remember").checked) remembered.set(state.me, password);
  const key = Uint8Array.from(state.device_key.match(/../g), (byte) => parseInt(byte, 16));
  if (posts) return post(await Protocol.sign(key, challenge, password), mine);
  const code = await (signed() ? Protocol.sign : Protocol.answer)(key, challenge, password);
  if (mine !== turn) return;
  const right = password === Protocol.passwordAt(Date.now());
  setText("device-code", code);
  byId("device-code").classList.toggle("long", signed());
  setText("device-type", signed() ? "Paste it into Slack" : "Type it into Slack");
  setText("device-warning", right ? "" : "That was not today's password, so expect the bot to refuse this code.");
  coded = right;
  byId("device-result").hidden = false;
  draw();
  byId("device-type").focus();
}

export function listenToDevice() {
  byId("device-close").onclick = byId("device-done").onclick = closeDevice;
  byId("device-disown").onclick = () => deny("This wasn't me.");
  byId("device-deny").onclick = () => {
    denying = !denying;
    draw();
  };
  byId("device-denial").onsubmit = (event) => {
    event.preventDefault();
    deny(byId("device-note").value);
  };
  byId("device-form").onsubmit = (event) => {
    event.preventDefault();
    setText("device-problem", "");
    answer().catch((error) => setText("device-problem", error.message));
  };
}
