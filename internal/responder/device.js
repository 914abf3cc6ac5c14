
// This browser's key. Its record, in IndexedDB, is one of
//
//   { version: 1, publicKey, fingerprint, kind: "passkey", credentialId }
//   { version: 1, publicKey, fingerprint, kind: "stored", wrappingKey, iv, wrapped }
//
// After an invitation it also has { invited, line }: who that was for, and what to send in Slack. Neither is secret.
const Device = (() => {
  const { derive, identify } = CountersignProtocol;
  const SLOT = "device";
  const LABEL = "countersign-v1 device key";
  const PRF = { prf: { eval: { first: new TextEncoder().encode(LABEL) } } };
  const random = (size) => crypto.getRandomValues(new Uint8Array(size));

  // transact returns the result of the request that step makes, once it is committed.
  function transact(mode, step) {
    return new Promise((resolve, reject) => {
      const opening = indexedDB.open("countersign", 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
      opening.onerror = () => reject(opening.error);
      opening.onsuccess = () => {
        try {
          const transaction = opening.result.transaction("keys", mode, { durability: "strict" });
          const request = step(transaction.objectStore("keys"));
          transaction.oncomplete = () => resolve(request.result);
          transaction.onabort = () => reject(transaction.error);
        } catch (error) {
          reject(error);
        } finally {
          opening.result.close();
        }
      };
    });
  }

  // swap puts next, if there is one, in the place of the record that was shown. It uses add,
  // never put, so that it fails rather than replace a key that another tab has made since.
  function swap(shown, next) {
    return transact("readwrite", (store) => {
      const reading = store.get(SLOT);
      reading.onsuccess = () => {
        if (shown && reading.result?.publicKey === shown.publicKey) store.delete(SLOT);
        if (next) store.add(next, SLOT);
      };
      return reading;
    });
  }

  const forget = (record) => swap(record);

  // annotate adds to a record. The key works without that, so a browser may refuse it.
  const annotate = (record, fields) => swap(record, Object.assign(record, fields)).catch(() => {});

  async function save(privateKey, fields, replaced) {
    const record = { version: 1, ...(await identify(privateKey)), ...fields };
    try {
      await swap(replaced, record);
    } catch (error) {
      if (error?.name === "ConstraintError") throw new Error("This browser already has a key, which was kept. Enrol it, or remove it first.");
      if (record.kind !== "passkey") throw new Error("This browser would not store the key. Allow this site to store data, or leave the private window.");
      // A passkey can be found without its record.
    }
    return record;
  }

  async function hasPasskeys() {
    const isAddress = /^[\d.]+$|:/.test(location.hostname); // WebAuthn needs a domain name
    if (!globalThis.PublicKeyCredential || isAddress) return false;
    const capabilities = await PublicKeyCredential.getClientCapabilities?.().catch(() => undefined);
    return capabilities?.["extension:prf"] !== false;
  }

  // survey returns the record, if there is one, and what this browser can do.
  async function survey() {
    const passkeys = await hasPasskeys();
    try {
      return { passkeys, storage: true, record: await transact("readonly", (store) => store.get(SLOT)) };
    } catch {
      return { passkeys, storage: false };
    }
  }

  const noPRF = () => new Error("That passkey's provider cannot derive keys: it lacks the PRF extension. " +
    "Use the one built into your phone or browser, or a key without a passkey.");

  // Browsers do not tell a cancelled prompt from a missing passkey, or from an app that forbids passkeys.
  function explain(error) {
    const cause = error.name === "NotAllowedError" ? "was cancelled, not verified, or not found" : `failed (${error.name})`;
    throw new Error(`The passkey ${cause}. Try again. If your passkey does not come up, open the link in your usual browser.`);
  }

  // secretBytes returns a PRF output, which providers give as a buffer or as a list of bytes, signed or not.
  // Uint8Array would turn anything else into zeros or nothing, and so into a key that anybody can compute.
  function secretBytes(output) {
    const isBuffer = Object.prototype.toString.call(output) === "[object ArrayBuffer]"; // an extension's fails instanceof
    const list = isBuffer ? new Uint8Array(output) : output;
    const bytes = Array.isArray(list) || ArrayBuffer.isView(list) ? Array.from(list) : [];
    const isByte = (value) => Number.isInteger(value) && value >= -128 && value <= 255;
    if (bytes.length === 32 && bytes.every(isByte) && bytes.some(Boolean)) return Uint8Array.from(bytes);
    throw new Error("That passkey's provider did not give the 32 secret bytes that a key needs, so nothing was made with it. " +
      "Use the provider built into your phone or browser, or a key without a passkey.");
  }

  // fromPasskey derives the private key from the given passkey, or from one that the person picks.
  async function fromPasskey(credentialId) {
    const publicKey = {
      challenge: random(32), // nobody checks the signature: the proof is the derived key
      userVerification: "required",
      allowCredentials: credentialId ? [{ type: "public-key", id: credentialId }] : [],
      extensions: PRF,
    };
    const credential = await navigator.credentials.get({ publicKey }).catch(explain);
    const output = credential.getClientExtensionResults().prf?.results?.first;
    if (!output) throw noPRF();
    const FLAGS = 32, USER_VERIFIED = 4;
    if (!(new Uint8Array(credential.response.authenticatorData)[FLAGS] & USER_VERIFIED)) {
      throw new Error("The passkey did not check a fingerprint, face or PIN. Set one up for it, and try again.");
    }
    return { privateKey: await derive(secretBytes(output), LABEL), credentialId: credential.rawId };
  }

  async function adoptPasskey(replaced, id) {
    const { privateKey, credentialId } = await fromPasskey(id);
    return save(privateKey, { kind: "passkey", credentialId }, replaced);
  }

  async function createPasskey(replaced) {
    const name = `Countersign key, ${new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
    const publicKey = {
      challenge: random(32),
      rp: { name: "Countersign" },
      user: { id: random(16), name, displayName: name }, // a repeated id would overwrite a passkey
      pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })),
      authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
      extensions: PRF, // Windows Hello under Firefox refuses an empty prf
    };
    const credential = await navigator.credentials.create({ publicKey }).catch(explain);
    if (credential.getClientExtensionResults().prf?.enabled === false) {
      // Ask the provider to drop the useless passkey, where it can.
      PublicKeyCredential.signalUnknownCredential?.({ rpId: location.hostname, credentialId: credential.id }).catch(() => {});
      throw noPRF();
    }
    // Deriving the key as an answer will proves that answers will work.
    return adoptPasskey(replaced, credential.rawId);
  }

  // Safari reads a stored X25519 CryptoKey back as null, so an AES key wraps the bytes.
  async function createStored(replaced) {
    const privateKey = random(32);
    const iv = random(12);
    const wrappingKey = await crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
    const wrapped = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, wrappingKey, privateKey);
    const record = await save(privateKey, { kind: "stored", wrappingKey, iv, wrapped }, replaced);
    navigator.storage?.persist?.().catch(() => {});
    return record;
  }

  async function unwrap({ iv, wrappingKey, wrapped }) {
    try {
      return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, wrappingKey, wrapped));
    } catch {
      throw new Error("This browser's key is damaged. Answer with another enrolled device.");
    }
  }

  // unlock returns the record's private key. Without a record the person picks a passkey.
  async function unlock(record) {
    if (record && record.version !== 1) throw new Error("A newer version of this page made this browser's key. Ask an admin to update the page.");
    const privateKey = record?.kind === "stored" ? await unwrap(record) : (await fromPasskey(record?.credentialId)).privateKey;
    if (record && (await identify(privateKey)).publicKey !== record.publicKey) {
      throw new Error("That gave another key than the one that was set up here, as a passkey may when it is reached " +
        "another way, such as by QR code. Use it as you did at set-up, or answer with another enrolled device.");
    }
    return privateKey;
  }

  return { survey, createPasskey, adoptPasskey, createStored, unlock, annotate, forget };
})();
