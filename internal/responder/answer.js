
// The challenge's screen: from showing the request to "Approved", or to a code.
const Answer = (() => {
  const Protocol = CountersignProtocol;
  const { byId, reveal, bring, problem } = View;
  const ROUTE = byId("answers-url").content; // empty if the page was built for no server
  const TIMEOUT = 15000;

  // The challenge on screen, with what has been decided about it. Slow work
  // compares this with the one that it began with.
  let shown = null;

  function close() {
    shown = null;
    wipe();
  }

  function wipe() {
    byId("password").value = "";
    for (const id of ["code", "long"]) byId(id).replaceChildren();
  }

  // stage shows one of the parts below the request.
  function stage(id) {
    reveal({ answer: false, approved: false, result: false, expired: false, "no-key": false, [id]: true });
  }

  // present shows a challenge. keys are the fingerprints that the link says are
  // the person's, and approved is the server's reply if this was answered already.
  function present(challenge, device, { keys, approved, link, onApproved }) {
    const { record, passkeys, storage, canSign } = device;
    const signs = canSign && Protocol.signable(challenge, Date.now());
    const posts = ROUTE && signs && Protocol.postable(challenge.payload);
    // Only a signed operation's challenge has no title, and the server takes no code for it.
    const pastes = signs && !challenge.payload.title;
    shown = { challenge, record, keys, posts, pastes, approved, onApproved };
    View.payload(challenge.payload);
    byId("link").textContent = link;
    byId("answer-key").textContent = record?.fingerprint ?? "";
    byId("confirm").textContent = (posts ? "Approve" : pastes ? "Sign" : "Get the code") + (record ? "" : " with a passkey");
    byId("other-passkey").textContent = record?.kind === "passkey" ? "Use a different passkey" : "Use a passkey instead";
    stage("answer");
    reveal({ answer: record || passkeys, "no-key": !record, "offer-passkey": passkeys, link: false, countdown: true });
    reveal({ "with-key": record, "other-passkey": record && passkeys, "offer-remember": storage, doubt: false, stranger: false });
    offerPassword();
    View.screen("challenge");
    if (approved) return showApproved(approved);
    if (record) isStranger(record.fingerprint);
    tick();
  }

  function offerPassword() {
    const { wanted, password } = Remembered.recall(Date.now());
    byId("remember").checked = wanted;
    reveal({ entry: !password, forget: password });
  }

  function tick() {
    if (!shown || shown.approved || shown.expired) return;
    const left = Protocol.secondsLeft(shown.challenge, Date.now());
    View.countdown(left);
    if (left > 0) return;
    shown.expired = true;
    wipe();
    stage("expired");
    bring(byId("expired"));
  }

  // stillOpen is false if the challenge was answered, expired or replaced meanwhile.
  function stillOpen(mine) {
    tick();
    return shown === mine && !mine.expired && !mine.approved;
  }

  function retype(message) {
    bring(message, byId("password"));
    byId("password").select();
  }

  // password returns nothing if the person must look at it again first.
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
    if (record && isStranger(record.fingerprint)) return bring(byId("stranger"));
    const typed = password();
    if (!typed) return;
    const privateKey = await Device.unlock(record);
    const { fingerprint } = await Protocol.identify(privateKey);
    const code = await Protocol.answer(privateKey, mine.challenge, typed);
    const long = (mine.posts || mine.pastes) && (await Protocol.sign(privateKey, mine.challenge, typed));
    privateKey.fill(0);
    if (!stillOpen(mine)) return;
    if (isStranger(fingerprint)) return bring(byId("stranger"));
    mine.made = { code, long, fingerprint };
    await (mine.posts ? send(mine) : showCode());
  }

  // post returns the status and the JSON of the reply, or as much of that as came.
  async function post(answer) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ answer }) };
    const response = await fetch(ROUTE, { ...options, redirect: "error", signal: AbortSignal.timeout(TIMEOUT) }).catch(() => null);
    return { status: response?.status, body: await response?.json().catch(() => null) };
  }

  // What to do about the server's two refusals. A code would fare no better, and might cost a try.
  const REFUSALS = {
    403: "That cost you no try. Choose Review in Slack again. If it happens again, check the daily password, and that /countersign devices lists this key.",
    409: "This answer was not counted. The request in Slack shows where it stands.",
  };

  async function send(mine) {
    const { status, body } = await post(mine.made.long);
    if (status === 200 && body?.request === mine.challenge.payload.request && typeof body.state === "string") {
      if (shown !== mine) return;
      mine.onApproved(body);
      return showApproved(body);
    }
    if (!stillOpen(mine)) return;
    if (REFUSALS[status] && typeof body?.error?.message === "string") {
      stage("answer");
      return bring(problem(`${Protocol.visible(body.error.message)} ${REFUSALS[status]}`), byId("confirm"));
    }
    const again = mine.failed ? " again" : "";
    mine.failed = true;
    showCode(status ? `The server${again} did not confirm your approval (HTTP ${status}).` : `The server${again} could not be reached.`);
  }

  function showApproved(reply) {
    Object.assign(shown, { approved: reply, made: null });
    wipe();
    byId("state").textContent = CountersignWords.standing(reply);
    stage("approved");
    reveal({ countdown: false });
    bring(byId("approved"));
  }

  function showCode(unsent = "") {
    const { code, long, fingerprint } = shown.made;
    wipe();
    byId("code").append(View.element("span", "", code.slice(0, 4)), View.element("span", "", code.slice(4)));
    byId("long").textContent = long || "";
    byId("result-key").textContent = fingerprint;
    byId("unsent-why").textContent = unsent;
    stage("result");
    const { pastes } = shown;
    byId("result-heading").textContent = pastes ? "Or, if Slack asks for a code" : "Enter this code in Slack";
    byId("copy-code").classList.toggle("primary", !pastes);
    reveal({ unsent, fallback: unsent, long: false, signed: pastes, "copy-signed": pastes, "copy-long": !pastes });
    bring(byId("result"), byId(pastes ? "copy-signed" : "copy-code"));
  }

  // listen takes the page's way of running an action.
  function listen(on) {
    const anyway = (decision) => {
      Object.assign(shown, decision);
      return answer(shown.picking ? undefined : shown.record);
    };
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
    document.addEventListener("visibilitychange", tick);
    setInterval(tick, 250);
  }

  return { present, close, listen };
})();
