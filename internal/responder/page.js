
// The page's flow. Only the set-up screen makes a key, and no challenge leads to it.
(() => {
  const Protocol = CountersignProtocol;
  const { byId, reveal, problem } = View;

  let device = {}; // the latest Device.survey
  let challenge = null; // the one on screen
  let doubted = null; // a password that the person has been warned about
  let visit = 0; // counts screens, so that slow work cannot land on a later one

  // leave wipes what belongs to the present screen.
  function leave() {
    challenge = null;
    wipeAnswer();
    return ++visit;
  }

  function wipeAnswer() {
    doubt(null);
    byId("password").value = "";
    byId("code").replaceChildren();
  }

  function unusable(why) {
    View.screen("unusable");
    problem(why);
  }

  async function home(message = "") {
    const mine = leave();
    device = await Device.survey();
    if (mine !== visit) return;
    byId("pasted").value = "";
    byId("home-key").textContent = device.record?.fingerprint ?? "";
    reveal({ "home-has-key": device.record, "home-no-key": !device.record });
    byId("to-setup").textContent = device.record ? "Show this key" : "Set up this device";
    View.screen("home");
    problem(message);
  }

  async function open(text) {
    const mine = leave();
    try {
      const parsed = await Protocol.parse(text, Date.now());
      device = await Device.survey();
      if (mine === visit) present(parsed);
    } catch (error) {
      if (mine === visit) await home(error.message);
    }
  }

  function present(parsed) {
    challenge = parsed;
    const { record, passkeys } = device;
    View.payload(parsed.payload);
    // The address bar no longer has the challenge, so "open in browser" would lose it.
    byId("link").textContent = `${location.href}#${parsed.text}`;
    byId("answer-key").textContent = record?.fingerprint ?? "";
    byId("other-passkey").textContent = record?.kind === "passkey" ? "Use a different passkey" : "Use a passkey instead";
    reveal({ "no-key": !record, "offer-passkey": passkeys, "with-key": record, "other-passkey": record && passkeys });
    reveal({ answer: record || passkeys, link: false, result: false, expired: false });
    doubt(null);
    View.screen("challenge");
    tick();
  }

  function tick() {
    if (!challenge) return;
    const left = Protocol.secondsLeft(challenge, Date.now());
    View.countdown(left);
    if (left > 0) return;
    challenge = null;
    wipeAnswer();
    problem("");
    reveal({ "no-key": false, answer: false, result: false, expired: true });
    byId("expired").focus();
  }

  function doubt(password) {
    doubted = password;
    reveal({ doubt: password });
    const usual = device.record ? "Get the code" : "Get the code with a passkey";
    byId("get-code").textContent = password ? "Use this password anyway" : usual;
  }

  // typedPassword returns null if the person must look at it again first.
  function typedPassword() {
    const password = Protocol.parsePassword(byId("password").value);
    const now = Date.now();
    if (password && (password === Protocol.passwordAt(now) || password === doubted)) return password;
    byId("la-date").textContent = Protocol.dateAt(now);
    doubt(password);
    if (!password) problem("The daily password is five digits.");
    byId("password").focus();
    byId("password").select();
    return null;
  }

  async function answer(record) {
    const answering = challenge;
    const password = answering && typedPassword();
    if (!password) return;
    const privateKey = await Device.unlock(record);
    const code = await Protocol.answer(privateKey, answering, password);
    const { fingerprint } = await Protocol.identify(privateKey);
    privateKey.fill(0);
    tick();
    if (challenge !== answering) return; // expired or replaced during the passkey's prompt
    wipeAnswer();
    byId("code").append(View.element("span", "", code.slice(0, 4)), View.element("span", "", code.slice(4)));
    byId("result-key").textContent = fingerprint;
    reveal({ "no-key": false, answer: false, result: true });
    byId("copy-code").focus();
  }

  async function setup() {
    const mine = leave();
    device = await Device.survey();
    if (mine !== visit) return;
    const { record, passkeys, storage } = device;
    if (record) return showKey(record);
    if (!passkeys && !storage) return unusable("It has no passkeys that can derive a key, and it cannot store one.");
    reveal({ "setup-passkey": passkeys, "setup-stored": !passkeys });
    View.screen("setup");
  }

  async function makeKey(create) {
    const mine = visit;
    try {
      const record = await create();
      if (mine === visit) showKey(record);
    } catch (error) {
      if (mine !== visit) return;
      await setup(); // another tab may have made a key
      if (visit !== mine + 1) return;
      // Only trying a passkey tells whether one works here.
      reveal({ "setup-stored": device.storage });
      problem(error.message);
    }
  }

  function showKey(record) {
    device.record = record;
    byId("public-key").textContent = record.publicKey;
    byId("fingerprint").textContent = record.fingerprint;
    for (const note of document.querySelectorAll("[data-kind]")) note.hidden = note.dataset.kind !== record.kind;
    byId("removal").open = false;
    View.screen("key");
  }

  // on runs one action at a time for an element, and shows its failure.
  function on(id, type, action) {
    const target = byId(id);
    target.addEventListener(type, async (event) => {
      event.preventDefault();
      if (target.hasAttribute("aria-busy")) return;
      const mine = visit;
      target.setAttribute("aria-busy", "true");
      problem("");
      try {
        await action();
      } catch (error) {
        if (mine === visit) problem(error.message);
      } finally {
        target.removeAttribute("aria-busy");
      }
    });
  }

  function listen() {
    on("paste", "submit", () => open(byId("pasted").value));
    on("answer", "submit", () => answer(device.record));
    on("other-passkey", "click", () => answer(undefined));
    on("to-setup", "click", setup);
    on("create-passkey", "click", () => makeKey(Device.createPasskey));
    on("adopt-passkey", "click", () => makeKey(Device.adoptPasskey));
    on("create-stored", "click", () => makeKey(Device.createStored));
    on("remove", "click", () => Device.forget(device.record).then(setup));
    for (const button of document.querySelectorAll("[data-home]")) button.addEventListener("click", () => home());
    for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => View.copy(button));
    byId("password").addEventListener("input", () => doubt(null));
    byId("pasted").addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      byId("paste").requestSubmit();
    });
    document.addEventListener("visibilitychange", tick);
    setInterval(tick, 250);
  }

  async function obstacle() {
    // A static host may send no frame-ancestors header, and a meta tag cannot.
    if (top !== self) return "The page is inside another page. Open it in a tab of its own.";
    // Local files share one origin in some browsers, so any of them could use the key.
    if (!isSecureContext || location.protocol === "file:") return "The page must come from an HTTPS address.";
    return (await Protocol.supported()) ? "" : "It lacks X25519, which a current Chrome, Edge, Firefox or Safari has.";
  }

  async function follow() {
    const fragment = location.hash;
    if (fragment) history.replaceState(null, "", location.href.split("#")[0]);
    const mine = leave();
    const why = await obstacle();
    if (mine !== visit) return;
    if (why) unusable(why);
    else if (fragment === "#setup") await setup();
    else await (fragment ? open(fragment) : home());
  }

  listen();
  addEventListener("hashchange", follow);
  follow();
})();
