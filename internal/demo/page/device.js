// A sample person's device: the responder page's own protocol code, with that
// person's key.
import { byId, el, setText } from "./dom.js";
import { person, state } from "./store.js";

const { CountersignProtocol: Protocol, CountersignWords: Words } = globalThis;

let challenge = null;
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
const signed = () => !challenge.payload.title;

function drawPayload(p) {
  const reading = Words.read(p);
  const what = reading
    ? [["Action", reading.title], ...reading.rows.map(({ label, text }) => [label, text]), ...reading.copied]
    : [["You are", `${p.role === "approve" ? "approving" : "asking for"} ${p.request}`], ["Operation", p.title ?? p.operation], ...p.params];
  const rows = [
    ...what, ["Command", p.command], ["Preview", p.preview], ["Reason", p.reason],
    ["Requester", p.requester_name ?? p.requester], ["Site", p.site], ["Reference", reading && p.request],
  ];
  const lines = (text) => text.split("\n").map((line) => el("div", Protocol.visible(line)));
  byId("device-payload").replaceChildren(...rows.filter(([, value]) => value).flatMap(([name, value]) => [el("dt", name), el("dd", lines(value))]));
}

async function follow(url) {
  const response = await fetch(`/demo/${state.me}/link?url=${encodeURIComponent(url)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.headers.get("Challenge-Link");
}

async function present(url, mine) {
  try {
    const parsed = await Protocol.parse(isReviewLink(url) ? await follow(url) : url, Date.now());
    if (mine !== turn) return;
    challenge = parsed;
    drawPayload(parsed.payload);
    const known = remembered.get(state.me) === Protocol.passwordAt(Date.now());
    byId("password").value = known ? remembered.get(state.me) : "";
    byId("remember").checked = byId("device-entry").hidden = known;
    setText("device-answer", Protocol.postable(parsed.payload) ? "Approve" : signed() ? "Sign" : "Get the code");
    byId("device-form").hidden = false;
    byId(known ? "device-answer" : "password").focus();
  } catch (error) {
    if (mine === turn) setText("device-problem", error.message);
  }
}

// openDevice shows the challenge behind a link. It posts an approval, and hands any other answer to deliver.
export function openDevice(url, deliver) {
  opener = document.activeElement;
  challenge = null;
  byId("device-payload").replaceChildren();
  byId("device-own").href = url;
  byId("device-form").hidden = byId("device-result").hidden = byId("device-approved").hidden = true;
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
  byId("device").hidden = true;
  cover();
  if (hadFocus) (opener.isConnected ? opener : byId("feed")).focus();
}

async function approve(answer, mine) {
  const response = await fetch("/api/v1/answers", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ answer }) });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error.message);
  if (mine !== turn) return;
  setText("device-standing", Words.standing(reply));
  byId("device-form").hidden = true;
  byId("device-approved").hidden = false;
  byId("device-done").focus();
}

async function answer() {
  const mine = turn;
  const password = Protocol.parsePassword(byId("password").value);
  byId("device-result").hidden = true;
  if (!password) throw new Error("The daily password is five digits.");
  if (Protocol.secondsLeft(challenge, Date.now()) === 0) throw new Error("The challenge has expired. Get a new one in Slack.");
  if (byId("remember").checked) remembered.set(state.me, password);
  const key = Uint8Array.from(state.device_key.match(/../g), (byte) => parseInt(byte, 16));
  if (Protocol.postable(challenge.payload)) return approve(await Protocol.sign(key, challenge, password), mine);
  const code = await (signed() ? Protocol.sign : Protocol.answer)(key, challenge, password);
  if (mine !== turn) return;
  const right = password === Protocol.passwordAt(Date.now());
  setText("device-code", code);
  byId("device-code").classList.toggle("long", signed());
  setText("device-type", signed() ? "Paste it into Slack" : "Type it into Slack");
  setText("device-warning", right ? "" : "That was not today's password, so expect the bot to refuse this code.");
  byId("device-form").hidden = right;
  byId("device-result").hidden = false;
  byId("device-type").focus();
}

export function listenToDevice() {
  byId("device-close").onclick = byId("device-done").onclick = closeDevice;
  byId("device-form").onsubmit = (event) => {
    event.preventDefault();
    setText("device-problem", "");
    answer().catch((error) => setText("device-problem", error.message));
  };
}
