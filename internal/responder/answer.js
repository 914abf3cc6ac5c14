
// The challenge's screen: from showing the request to its outcome, or to a code.
const Answer = (() => {
  const Protocol = CountersignProtocol, Status = CountersignStatus;
  const { byId, reveal, bring, problem, setText } = View;
  const ANSWERS_URL = byId("answers-url").content; // empty if the page was built for no server

  // The challenge on screen, with what has been decided about it. Slow work
  // compares this with the one that it began with.
  let shown = null;

  function close() {
    shown?.exchange.close();
    shown = null;
    wipe();
  }

  function wipe() {
    byId("password").value = "";
    for (const id of ["code", "long"]) byId(id).replaceChildren();
  }

  // present shows a challenge. keys are the fingerprints that the link says are the person's.
  // progress is the exchange's from before a reload, and onProgress keeps it for the next.
  function present(challenge, device, { keys, progress, link, onProgress }) {
    const { record, passkeys, storage, canSign } = device;
    const signs = canSign && Protocol.signable(challenge, Date.now());
    // Only a signed operation's challenge has no title, and the server takes no code for it.
    const pastes = signs && !challenge.payload.title;
    const exchange = new CountersignExchange(ANSWERS_URL, challenge, draw, progress);
    shown = { challenge, exchange, record, passkeys, keys, signs, pastes, onProgress };
    Denial.begin(exchange, draw);
    View.heading(challenge.payload.role, true);
    View.payload(challenge.payload);
    byId("link").textContent = link;
    byId("answer-key").textContent = record?.fingerprint ?? "";
    byId("other-passkey").textContent = record?.kind === "passkey" ? "Use a different passkey" : "Use a passkey instead";
    reveal({ "offer-passkey": passkeys, link: false });
    reveal({ "with-key": record, "other-passkey": record && passkeys, "offer-remember": storage, doubt: false, stranger: false });
    offerPassword();
    View.screen("challenge");
    if (record) isStranger(record.fingerprint);
    draw();
  }

  const posts = () => shown.signs && shown.exchange.posts;

  // stageOf names the part below the request. There is none until the server has had its say,
  // so that the buttons do not move or change their meaning under a finger.
  function stageOf(outcome, withheld) {
    if (Denial.isOpen()) return "denial";
    if (outcome) return "outcome";
    if (shown.codeShown) return "result";
    if (!shown.exchange.asked) return "asking";
    return withheld ? "withheld" : "answer";
  }

  function verb() {
    if (posts()) return shown.challenge.payload.role === "approve" ? "Approve" : "Confirm";
    return shown.pastes ? "Sign" : "Get the code";
  }

  // draw makes the screen agree with the clock and with what the server has said.
  function draw() {
    if (!shown) return;
    const { challenge, exchange, record, passkeys } = shown;
    const progress = JSON.stringify(exchange.progress);
    if (progress !== shown.keptProgress) shown.onProgress(exchange.progress);
    shown.keptProgress = progress;
    const outcome = Status.outcome(exchange);
    const withheld = View.texts(challenge.texts) ? exchange.withheld : Status.UNSEEN.undrawn;
    const stage = stageOf(outcome, withheld);
    const answering = stage === "answer" && Boolean(record || passkeys);
    shown.over = Boolean(outcome);
    if (outcome) {
      Object.assign(shown, { made: null, codeShown: false });
      wipe();
      setText("verdict", outcome.heading);
      setText("state", outcome.text);
      byId("outcome").classList.toggle("good", Boolean(outcome.good));
    }
    View.heading(challenge.payload.role, !outcome);
    View.countdown(Protocol.secondsLeft(challenge, Date.now()));
    View.cut(Status.omission(exchange));
    setText("withheld", withheld);
    View.notes(challenge.payload, Status.notes(exchange));
    setText("forecast", outcome ? "" : Status.forecast(exchange));
    setText("confirm", verb() + (record ? "" : " with a passkey"));
    Denial.draw(answering);
    reveal({ answer: answering, "no-key": stage === "answer" && !record, countdown: !outcome, unchecked: exchange.stale });
    for (const id of ["asking", "withheld", "denial", "outcome", "result"]) reveal({ [id]: id === stage });
    if (stage !== shown.stage && stage === "outcome") bring(byId("outcome"));
    shown.stage = stage;
  }

  function offerPassword() {
    const { wanted, password } = Remembered.recall(Date.now());
    byId("remember").checked = wanted;
    reveal({ entry: !password, forget: password });
  }

  // stillOpen is false if the challenge was answered, expired or replaced meanwhile.
  function stillOpen(mine) {
    draw();
    return shown === mine && !mine.over;
  }

  function retype(message) {
    bring(message, byId("password"));
    byId("password").select();
  }

  // password returns the typed or remembered password, or nothing if the person must correct it first.
  function password() {
    const now = Date.now();
    if (byId("entry").hidden) {
      const remembered = Remembered.recall(now).password;
      if (remembered) return remembered;
      offerPassword();
      return retype(problem("The remembered password is gone, as it is each midnight in Los Angeles. Type today's."));
    }
    const typed = Protocol.parsePassword(byId("password").value);
    const fits = typed === Protocol.passwordAt(now);
    const doubted = typed && !fits && typed !== shown.passwordAnyway;
    byId("la-date").textContent = Protocol.dateAt(now);
    reveal({ doubt: doubted });
    if (doubted) return retype(byId("doubt"));
    if (!typed) return retype(problem("The daily password is five digits. Type it again."));
    if (!byId("remember").checked) Remembered.forget();
    else if (fits) Remembered.keep(typed, now);
    return typed;
  }

  // isStranger warns of a key that is not the person's. The link may lie, so it can be overridden.
  function isStranger(fingerprint) {
    const stranger = shown.keys.length > 0 && !shown.keys.includes(fingerprint) && fingerprint !== shown.keyAnyway;
    byId("stranger-key").textContent = fingerprint;
    reveal({ stranger });
    return stranger;
  }

  // answer uses the record's key. Without a record the person picks a passkey.
  async function answer(record) {
    const mine = shown;
    if (!mine || !stillOpen(mine)) return;
    mine.picking = !record;
    const posting = posts(); // as the button said when it was tapped
    if (record && isStranger(record.fingerprint)) return bring(byId("stranger"));
    const typed = password();
    if (!typed) return;
    const privateKey = await Device.unlock(record);
    const { fingerprint } = await Protocol.identify(privateKey);
    const code = await Protocol.answer(privateKey, mine.challenge, typed);
    const long = (posting || mine.pastes) && (await Protocol.sign(privateKey, mine.challenge, typed));
    privateKey.fill(0);
    if (!stillOpen(mine)) return;
    if (isStranger(fingerprint)) return bring(byId("stranger"));
    mine.made = { code, long, fingerprint };
    await (posting ? send(mine) : showCode());
  }

  // What to do about the server's two refusals, if its status does not explain them.
  // No code is offered then, since it would be refused too, and might cost a try.
  const REFUSALS = {
    403: "That cost you no try. Check the daily password, that this link is your own, and that /countersign devices lists this key. " +
      "Then try again, or open the request in Slack again.",
    409: "This answer was not counted. The request in Slack shows where it stands.",
  };

  async function send(mine) {
    const { code, refusal } = await mine.exchange.answer(mine.made.long);
    if (!stillOpen(mine) || !mine.made) return;
    if (refusal && REFUSALS[code]) {
      mine.codeShown = false;
      draw();
      return bring(problem(`${refusal} ${REFUSALS[code]}`), byId("confirm"));
    }
    const again = mine.failed ? " again" : "";
    mine.failed = true;
    const why = code ? `The server${again} did not confirm your answer (HTTP ${code}).` : `The server${again} did not reply.`;
    showCode(`${why} ${mine.exchange.stale ? "Your answer may or may not have counted." : "Your answer has not counted yet."}`);
  }

  function showCode(unsent = "") {
    const { code, long, fingerprint } = shown.made;
    wipe();
    byId("code").append(View.element("span", "", code.slice(0, 4)), View.element("span", "", code.slice(4)));
    byId("long").textContent = long || "";
    byId("result-key").textContent = fingerprint;
    byId("unsent-why").textContent = unsent;
    shown.codeShown = true;
    draw();
    const { pastes } = shown;
    byId("result-heading").textContent = pastes ? "Or, if Slack asks for a code" : "Enter this code in Slack";
    byId("copy-code").classList.toggle("primary", !pastes);
    reveal({ unsent, fallback: unsent, long: false, signed: pastes, "copy-signed": pastes, "copy-long": !pastes });
    bring(byId("result"), byId(pastes ? "copy-signed" : "copy-code"));
  }

  // listen wires up the screen's controls. on(id, type, action) runs an action, and shows its failure.
  function listen(on) {
    const anyway = (decision) => {
      Object.assign(shown, decision);
      return answer(shown.picking ? undefined : shown.record);
    };
    Denial.listen(on);
    on("answer", "submit", () => answer(shown?.record));
    on("other-passkey", "click", () => answer(undefined));
    on("password-anyway", "click", () => anyway({ passwordAnyway: Protocol.parsePassword(byId("password").value) }));
    on("key-anyway", "click", () => anyway({ keyAnyway: byId("stranger-key").textContent }));
    on("resend", "click", () => send(shown));
    on("forget", "click", () => {
      Remembered.forget();
      offerPassword();
      bring(byId("password"));
    });
    byId("password").addEventListener("input", () => {
      reveal({ doubt: false });
      problem("");
    });
    // On a phone this opens the keyboard, which saves the tap on the field.
    byId("remember").addEventListener("change", ({ target }) => target.checked && !byId("password").value && byId("password").focus());
    document.addEventListener("visibilitychange", draw);
    setInterval(draw, 250);
  }

  return { present, close, listen };
})();
