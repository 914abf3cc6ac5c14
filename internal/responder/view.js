
// Drawing. People's text reaches the page only as text nodes.
const View = (() => {
  const byId = (id) => document.getElementById(id);

  function element(tag, className, ...children) {
    const node = document.createElement(tag);
    node.className = className;
    node.append(...children);
    return node;
  }

  // literal marks what it spells out, so that a typed "\u{A}" looks unlike a real line break.
  function literal(text, className = "", kind = "value") {
    const parts = CountersignProtocol.pieces(text, kind).map((piece, i) => (i % 2 ? element("mark", "", piece) : piece));
    const node = element("bdi", className, ...parts);
    node.normalize();
    return node;
  }

  const prose = (text) => literal(text, text.includes("\n") ? "prose lines" : "prose", "prose");
  const row = (label, ...value) => element("div", "row", element("dt", "", label), element("dd", "", ...value));
  const named = (id, name) => (name ? [literal(id, "mono"), " ", literal(name, "aside", "name")] : [literal(id, "mono")]);

  // valued shows a value as it is, and a time also in the reader's zone.
  function valued(text) {
    const local = CountersignStatus.localTime(text);
    return local ? [literal(text), element("span", "local", local)] : [literal(text)];
  }

  // setText leaves unchanged text alone, so that a screen reader does not repeat it and a selection lasts.
  function setText(id, text) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }

  const HEADINGS = { request: "Confirm your request", approve: "Approve this request", enroll: "Enrol this device" };

  // heading asks for an answer only while one is wanted.
  const heading = (role, wanted) => setText("heading", wanted ? HEADINGS[role] : "The request");

  function payload(p) {
    const reading = CountersignWords.read(p);
    byId("title").replaceChildren(literal(reading?.title ?? p.title ?? "", "", "name"));
    byId("operation").replaceChildren(...(reading ? [] : [literal(p.operation)]));
    byId("about").replaceChildren(...(reading?.rows ?? []).map(({ label, text }) => row(label, ...valued(text))));
    byId("params").replaceChildren(...[...(reading?.copied ?? p.params)].map(([name, value]) => row(literal(name), ...valued(value))));
    byId("facts").replaceChildren(
      ...(p.command ? [row("Command", literal(p.command, "mono"))] : []),
      ...(p.preview ? [row("Preview", prose(p.preview), element("strong", "cut"))] : []),
      row("Reason", prose(p.reason)),
      row("Requester", ...named(p.requester, p.requester_name), ...(p.requester_name && !p.title ? [" ", element("span", "aside", "(a name that only the server vouches for)")] : [])),
      row("Site", literal(p.site, "mono")),
      row(reading ? "Reference" : "Request", literal(p.request, "mono")),
      row("Role", literal(p.role, "mono"), " ", element("span", "aside", "for "), literal(p.user, "mono")),
    );
  }

  const PREVIEW = "countersign.preview";

  // figure draws every line in the page's own flow, so that the buttons come only after the last.
  function figure([name, text]) {
    const lines = text.replace(/\n$/, "").split("\n");
    const label = name === PREVIEW ? "Preview" : literal(name, "mono");
    const listing = element("div", "listing mono");
    listing.style.setProperty("--digits", String(lines.length).length);
    for (const line of lines) listing.append(element("div", "", literal(line, "", "line")));
    return element("figure", "", element("figcaption", "", label, element("span", "aside", `${lines.length} ${lines.length === 1 ? "line" : "lines"}, all shown`)), listing);
  }

  let drawnTexts = { all: null, whole: false };

  // texts shows all of a challenge's long texts and returns true, or shows none if the browser cannot draw one of them.
  function texts(all) {
    if (drawnTexts.all === all) return drawnTexts.whole;
    const previewLast = [...(all ?? [])].sort(([a], [b]) => (a === PREVIEW) - (b === PREVIEW));
    try {
      byId("texts").replaceChildren(...previewLast.map(figure));
      drawnTexts = { all, whole: true };
    } catch {
      byId("texts").replaceChildren();
      drawnTexts = { all, whole: false };
    }
    return drawnTexts.whole;
  }

  // cut warns beside a preview of how much it leaves out.
  function cut(warning) {
    const node = document.querySelector("#facts .cut");
    if (node && !node.textContent) node.textContent = warning;
  }

  let drawnNotes = "";

  // notes draws what only the server says, and names the person whose link this is.
  function notes({ user }, rows) {
    const wanted = JSON.stringify([user, rows]);
    if (wanted === drawnNotes) return;
    drawnNotes = wanted;
    byId("note-rows").replaceChildren(...rows.map(([label, text]) => row(literal(label), literal(text, "", "name"))));
    reveal({ notes: rows.length });
    const name = new Map(rows).get("Link for");
    for (const owner of document.querySelectorAll(".owner")) owner.replaceChildren(...named(user, name));
  }

  function invited(who) {
    for (const note of document.querySelectorAll(".invited")) {
      note.replaceChildren(...(who ? ["Invitation for ", literal(who.user, "mono"), " at ", literal(who.site, "mono")] : []));
    }
  }

  function countdown(seconds) {
    const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    setText("countdown", seconds > 0 ? `${clock} left` : "Expired");
    byId("countdown").classList.toggle("late", seconds <= 30);
  }

  // reveal shows or hides the elements with these ids.
  function reveal(states) {
    for (const [id, shown] of Object.entries(states)) byId(id).hidden = !shown;
  }

  // screen shows one section, and moves the focus to its heading.
  function screen(id) {
    for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== id;
    for (const problem of document.querySelectorAll(".problem")) problem.textContent = "";
    byId(id).querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  // bring scrolls a message into view, and with it whatever should take the focus.
  function bring(message, focus = message) {
    focus.focus({ preventScroll: true });
    for (const node of [message, focus]) node.scrollIntoView({ block: "nearest" });
  }

  function problem(message) {
    const node = document.querySelector("main > section:not([hidden]) .problem");
    node.textContent = message;
    if (message) node.scrollIntoView({ block: "nearest" });
    return node;
  }

  async function copy(button) {
    const source = byId(button.dataset.copy);
    button.dataset.label ??= button.textContent;
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      source.hidden = false;
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = button.dataset.label), 2500);
  }

  return { byId, element, setText, heading, payload, texts, cut, notes, invited, countdown, reveal, screen, bring, problem, copy };
})();
