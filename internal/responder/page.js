
// Moving between screens. The address bar keeps no challenge or invitation, so
// Reload and Back work from the history entry's state, which is one of
//
//   {}                               home
//   { challenge, keys, progress }    a challenge, and what has been done about it
//   { setup, invited, line }         set-up, and for an invitation who it is for and the line that it gave
//
// with nested set if the entry before it is this page's too.
(() => {
  const Protocol = CountersignProtocol;
  const { byId, reveal, problem } = View;

  let device = {}; // the latest Device.survey
  let invitation = null; // holds a secret, so it is nowhere but here
  let visit = 0; // counts screens, so that slow work cannot land on a later one

  const address = new URL(location.href);
  address.hash = "";
  if (address.searchParams.has("keys")) address.searchParams.delete("keys");

  const amend = (fields, url = address) => history.replaceState({ ...history.state, ...fields }, "", url);

  function go(place) {
    history.pushState({ ...place, nested: true }, "", address);
    return show();
  }

  function linkTo({ challenge, keys }) {
    const link = new URL(address);
    if (keys.length > 0) link.searchParams.set("keys", keys.join(","));
    link.hash = challenge;
    return link.href;
  }

  async function obstacle() {
    // A static host may send no frame-ancestors header, and a meta tag cannot.
    if (top !== self) return "The page is inside another page. Open it in a tab of its own.";
    // Local files share one origin in some browsers, so any of them could use the key.
    if (!isSecureContext || location.protocol === "file:") return "The page must come from an HTTPS address. Ask an admin for it.";
    return (await Protocol.supported()) ? "" : "It lacks X25519. Open the link in a current Chrome, Edge, Firefox or Safari.";
  }

  // show draws the present history entry, with a message if there is one.
  async function show(message = "") {
    const mine = ++visit;
    const place = history.state ?? {};
    Answer.close();
    const why = await obstacle();
    const found = why ? {} : { ...(await Device.survey()), canSign: await Protocol.canSign() };
    // An expired challenge is shown too, with what became of its request.
    const challenge = !why && place.challenge && (await Protocol.parse(place.challenge, 0).catch((error) => error));
    if (mine !== visit) return;
    device = found;
    for (const note of document.querySelectorAll("[data-no-storage]")) note.hidden = device.storage;
    // A passkey needs no record, so the advice to go elsewhere stays folded where one may work.
    byId("no-key").open = !device.passkeys;
    reveal({ "no-key-here": !device.passkeys });
    // This may be an app's own browser, whose "open in browser" passes on the address.
    if (place.challenge && !place.progress?.accepted && !device.record) amend({}, linkTo(place));
    if (why) unusable(why);
    else if (challenge instanceof Error) home(challenge.message);
    else if (challenge) Answer.present(challenge, device, { ...place, link: linkTo(place), onProgress: (progress) => amend({ progress }, location.href) });
    else if (place.setup) await setup(place, message);
    else home(message);
  }

  function unusable(why) {
    View.screen("unusable");
    problem(why);
  }

  function home(message) {
    byId("pasted").value = "";
    byId("home-key").textContent = device.record?.fingerprint ?? "";
    reveal({ "home-has-key": device.record, "home-no-key": !device.record });
    const invited = invitation ?? device.record?.invited;
    View.invited(invited);
    reveal({ unfinished: invited, "only-in-link": invitation });
    byId("to-setup").textContent = device.record ? "Show this key" : "Set up this device";
    View.screen("home");
    problem(message);
  }

  async function setup({ invited, line }, failure) {
    const { record, passkeys, storage } = device;
    const mine = visit;
    // An invitation often follows a revocation, which the page cannot see. So an existing key is shown only if it was chosen for this invitation.
    const chosen = record && (!invited || line?.includes(record.publicKey) ||
      (invitation && record.line === (await Protocol.enrolLine(record.publicKey, invitation))));
    if (mine !== visit) return;
    if (invited && !invitation && !chosen) {
      return home("This page does not keep an invitation when it is reloaded. Open the invitation's link again.");
    }
    View.invited(invited);
    if (chosen) return showKey(record, failure);
    if (!passkeys && !storage) {
      return unusable("It has no passkeys that can derive a key, and it cannot store one. " +
        "Allow this site to store data, or open the link in an ordinary window of your usual browser.");
    }
    // Only trying a passkey tells whether one works here.
    reveal({ "setup-passkey": passkeys, "setup-stored": storage && (!passkeys || failure) });
    reveal({ "adopt-passkey": !invited || !storage, "old-key": record, "keep-old": record, "erase-old": record?.kind === "stored" });
    byId("old-fingerprint").textContent = record?.fingerprint ?? "";
    View.screen("setup");
    problem(failure);
  }

  async function makeKey(create) {
    const mine = visit;
    if (device.record?.kind === "stored" && !byId("erase").checked) {
      return View.bring(problem("A new key erases the one that this browser holds. Tick the box to agree."), byId("erase"));
    }
    try {
      const record = await create(device.record);
      byId("erase").checked = false;
      if (mine === visit) await showKey(record);
    } catch (error) {
      if (mine === visit) await show(error.message); // another tab may have made a key
    }
  }

  async function showKey(record, failure = "") {
    const mine = visit;
    const { invited, line: earlier } = history.state;
    const line = earlier?.includes(record.publicKey) ? earlier : await Protocol.enrolLine(record.publicKey, invited && invitation);
    if (invited) await Device.annotate(record, { invited, line });
    // A passkey would prompt, so it waits to be asked. A damaged key says so then, too.
    const signingKey = device.canSign && record.kind === "stored" ? await signingKeyOf(record).catch(() => "") : "";
    if (mine !== visit) return;
    showSigningKey(signingKey);
    amend({ line });
    device.record = record;
    byId("enrol").textContent = line;
    byId("fingerprint").textContent = record.fingerprint;
    reveal({ vouch: !invited, "first-admins": !invited });
    for (const note of document.querySelectorAll("[data-kind]")) note.hidden = note.dataset.kind !== record.kind;
    byId("removal").open = false;
    View.screen("key");
    problem(failure);
  }

  async function signingKeyOf(record) {
    const privateKey = await Device.unlock(record);
    return Protocol.signingKey(privateKey).finally(() => privateKey.fill(0));
  }

  function showSigningKey(key) {
    byId("signing-key").textContent = key;
    reveal({ signing: device.canSign, "signing-key": key, "copy-signing": key, "show-signing": !key });
  }

  const isInvitation = (text) => /#invite|csi1\./.test(text);

  // invitedPlace returns the place that shows the invitation, or else the line that the last one gave.
  function invitedPlace() {
    if (!invitation) return { setup: true, invited: device.record.invited, line: device.record.line };
    return { setup: true, invited: { site: invitation.site, user: invitation.user } };
  }

  function accept(text) {
    invitation = Protocol.parseInvitation(text);
    return invitedPlace();
  }

  // follow moves what a link brought from the address bar to the history entry.
  function follow() {
    const { hash, searchParams } = new URL(location.href);
    if (!hash) return show();
    const nested = history.state?.nested;
    history.replaceState({ nested }, "", address);
    try {
      if (isInvitation(hash)) amend(accept(hash));
      else if (hash === "#setup") amend({ setup: true });
      else amend({ challenge: hash, keys: searchParams.get("keys")?.split(",").filter(Boolean) ?? [] });
    } catch (error) {
      return show(error.message);
    }
    return show();
  }

  async function paste() {
    const text = byId("pasted").value;
    await go(isInvitation(text) ? accept(text) : { challenge: (await Protocol.parse(text, Date.now())).text, keys: [] });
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

  Answer.listen(on);
  on("paste", "submit", paste);
  on("to-setup", "click", () => go({ setup: true }));
  on("offer-setup", "click", () => go({ setup: true }));
  on("resume", "click", () => go(invitedPlace()));
  on("use-old", "click", () => showKey(device.record));
  on("create-passkey", "click", () => makeKey(Device.createPasskey));
  on("adopt-passkey", "click", () => makeKey(Device.adoptPasskey));
  on("create-stored", "click", () => makeKey(Device.createStored));
  on("show-signing", "click", () => signingKeyOf(device.record).then(showSigningKey));
  on("remove", "click", () => Device.forget(device.record).then(() => show()));
  for (const button of document.querySelectorAll("[data-leave]")) {
    button.addEventListener("click", () => (history.state?.nested ? history.back() : go({})));
  }
  for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => View.copy(button));
  byId("pasted").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    byId("paste").requestSubmit();
  });
  addEventListener("popstate", follow); // also when a link changes only the fragment
  follow();
})();
