
// This browser's key. Its record, in IndexedDB, is one of
//
//   { version: 1, publicKey, fingerprint, kind: "passkey", credentialId }
//   { version: 1, publicKey, fingerprint, kind: "stored", wrappingKey, iv, wrapped }
const Device = (() => {
  const { identify } = CountersignProtocol;
  const SLOT = "device";
  const LABEL = new TextEncoder().encode("countersign-v1 device key");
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

  // save uses add, never put, so that not even a second tab can replace a key.
  async function save(privateKey, fields) {
    const record = { version: 1, ...(await identify(privateKey)), ...fields };
    try {
      await transact("readwrite", (store) => store.add(record, SLOT));
    } catch (error) {
      if (error?.name === "ConstraintError") throw new Error("This browser already has a key, which was kept.");
      if (record.kind !== "passkey") throw new Error("This browser would not store the key.");
      // A passkey can be found without its record.
    }
    return record;
  }

  // forget removes the stored record only if it is still the one that was shown.
  function forget(record) {
    return transact("readwrite", (store) => {
      const reading = store.get(SLOT);
      reading.onsuccess = () => reading.result?.publicKey === record.publicKey && store.delete(SLOT);
      return reading;
    });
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

  const noPRF = () => new Error("That passkey's provider cannot derive keys: it lacks the PRF extension.");

  function explain(error) {
    throw error.name === "NotAllowedError" ? new Error("The passkey was cancelled, not verified, or not found.") : error;
  }

  // fromPasskey derives the private key from the given passkey, or from one that the person picks.
  async function fromPasskey(credentialId) {
    const publicKey = {
      challenge: random(32), // nobody checks the signature: the proof is the derived key
      userVerification: "required",
      allowCredentials: credentialId ? [{ type: "public-key", id: credentialId }] : [],
      extensions: { prf: { eval: { first: LABEL } } },
    };
    const credential = await navigator.credentials.get({ publicKey }).catch(explain);
    const output = credential.getClientExtensionResults().prf?.results?.first;
    if (!output) throw noPRF();
    const FLAGS = 32, USER_VERIFIED = 4;
    if (!(new Uint8Array(credential.response.authenticatorData)[FLAGS] & USER_VERIFIED)) {
      throw new Error("The passkey did not check a fingerprint, face or PIN.");
    }
    const material = await crypto.subtle.importKey("raw", new Uint8Array(output), "HKDF", false, ["deriveBits"]);
    const bits = await crypto.subtle.deriveBits({ name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: LABEL }, material, 256);
    return { privateKey: new Uint8Array(bits), credentialId: credential.rawId };
  }

  async function adoptPasskey(id) {
    const { privateKey, credentialId } = await fromPasskey(id);
    return save(privateKey, { kind: "passkey", credentialId });
  }

  async function createPasskey() {
    const name = `Countersign key, ${new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
    const publicKey = {
      challenge: random(32),
      rp: { name: "Countersign" },
      user: { id: random(16), name, displayName: name }, // a repeated id would overwrite a passkey
      pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })),
      authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
      extensions: { prf: {} },
    };
    const credential = await navigator.credentials.create({ publicKey }).catch(explain);
    if (credential.getClientExtensionResults().prf?.enabled === false) {
      // Ask the provider to drop the useless passkey, where it can.
      PublicKeyCredential.signalUnknownCredential?.({ rpId: location.hostname, credentialId: credential.id }).catch(() => {});
      throw noPRF();
    }
    // Deriving the key as an answer will proves that answers will work.
    return adoptPasskey(credential.rawId);
  }

  // Safari reads a stored X25519 CryptoKey back as null, so an AES key wraps the bytes.
  async function createStored() {
    const privateKey = random(32);
    const iv = random(12);
    const wrappingKey = await crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
    const wrapped = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, wrappingKey, privateKey);
    const record = await save(privateKey, { kind: "stored", wrappingKey, iv, wrapped });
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
    if (record && record.version !== 1) throw new Error("A newer version of this page made this browser's key.");
    const privateKey = record?.kind === "stored" ? await unwrap(record) : (await fromPasskey(record?.credentialId)).privateKey;
    if (record && (await identify(privateKey)).publicKey !== record.publicKey) {
      throw new Error("That gave another key than the one that was set up here, so its code would be wrong.");
    }
    return privateKey;
  }

  return { survey, createPasskey, adoptPasskey, createStored, unlock, forget };
})();
