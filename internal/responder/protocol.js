"use strict";

// The device's half of docs/protocol.md, on WebCrypto alone.
//
//   const challenge = await CountersignProtocol.parse(text, Date.now());
//   const code = await CountersignProtocol.answer(privateKey, challenge, password);
//   const long = await CountersignProtocol.sign(privateKey, challenge, password);
//
// A private key is a Uint8Array of 32 bytes, and a time is in Unix milliseconds.
globalThis.CountersignProtocol = (() => {
  const MAX_ENCODED = Math.ceil((2048 * 4) / 3);
  const REQUIRED = ["site", "request", "role", "user", "requester", "operation", "params", "reason", "expires", "key"];
  const OPTIONAL = ["title", "requester_name", "preview", "command"];
  const ROLES = ["request", "approve", "enroll"];

  const RESERVED = ["help", "status", "enroll", "enrol", "devices", "unlock", "restore", "revoke",
    "freeze", "unfreeze", "suspend", "settle", "revert", "inbox", "loosen"];

  const REMEDIES = {
    prefix: "Open the link in Slack, or copy the whole challenge from there.",
    damaged: "Copy all of it again.",
    unknown: "Ask an admin to update the page.",
    expired: "Open the request in Slack again for a new one. If that expires at once, correct the clock.",
    text: "Do not answer it, and tell an admin outside Slack.",
    invitation: "Copy the whole link again, or ask an admin for a new one.",
  };

  // A Refusal's message is for people, and its kind is the protocol's failure class.
  class Refusal extends Error {
    constructor(kind, cause) {
      super(`${cause} ${REMEDIES[kind] ?? "Countersign makes no such challenge: tell an admin where it came from."}`);
      this.kind = kind;
    }
  }
  const damaged = () => new Refusal("damaged", "The challenge is cut off or damaged.");
  const wrongType = (name) => new Refusal("type", `The challenge has the wrong type of value for "${visible(name)}".`);

  const utf8 = (text) => new TextEncoder().encode(text);
  const concat = (...parts) => Uint8Array.from(parts.flatMap((part) => [...part]));
  const hex = (bytes) => [...bytes].map((b) => b.toString(16).padStart(2, "0")).join("");
  const encode = (bytes) => btoa(String.fromCharCode(...bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

  // decode returns null unless text is the one spelling of its bytes.
  function decode(text) {
    if (!/^[\w-]*$/.test(text) || text.length % 4 === 1) return null;
    const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
    return encode(bytes) === text ? bytes : null;
  }

  // WebCrypto imports a private key only inside PKCS #8 (RFC 8410).
  const CURVES = { X25519: 0x6e, Ed25519: 0x70 };
  const pkcs8 = (name, key) => concat([0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, CURVES[name], 4, 0x22, 4, 0x20], key);
  const BASE_POINT = concat([9], new Uint8Array(31));

  async function x25519(scalar, point) {
    const name = "X25519";
    const own = await crypto.subtle.importKey("pkcs8", pkcs8(name, scalar), name, false, ["deriveBits"]);
    const peer = await crypto.subtle.importKey("raw", point, name, true, []);
    const shared = new Uint8Array(await crypto.subtle.deriveBits({ name, public: peer }, own, 256));
    if (shared.every((b) => b === 0)) throw new Error("low-order point");
    return shared;
  }

  // supported reports whether this browser has X25519.
  const supported = () => x25519(BASE_POINT, BASE_POINT).then(() => true, () => false);

  // derive returns 32 bytes of HKDF, with an empty salt.
  async function derive(secret, info) {
    const material = await crypto.subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
    return new Uint8Array(await crypto.subtle.deriveBits({ name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: utf8(info) }, material, 256));
  }

  async function mac(secret, label, ...parts) {
    const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
    return new Uint8Array(await crypto.subtle.sign("HMAC", key, concat(utf8(label + "\0"), ...parts)));
  }

  // identify returns the public key of a private key, as "csk1." text, and its fingerprint.
  async function identify(privateKey) {
    const point = await x25519(privateKey, BASE_POINT);
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", point));
    return { publicKey: "csk1." + encode(point), fingerprint: hex(digest.subarray(0, 10)).match(/..../g).join("-") };
  }

  async function usableKey(point) {
    if (point?.length !== 32 || BigInt("0x" + hex([...point].reverse())) >= 2n ** 255n - 19n) return false;
    // Any scalar takes a low-order point to zero.
    return x25519(BASE_POINT, point).then(() => true, () => false);
  }

  // jsonText returns the payload as text, if it is JSON that every decoder reads alike.
  function jsonText(bytes) {
    try {
      const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
      JSON.parse(text);
      if (!tokens(text).some((token) => token[0] === '"' && /\p{Cs}/u.test(JSON.parse(token)))) return text;
    } catch {
      // Not UTF-8, or not JSON.
    }
    throw damaged();
  }

  const tokens = (json) => json.match(/"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g);

  // members maps the names in a valid JSON object to their values' source text.
  // JSON.parse alone would hide a repeated name.
  function members(json, name) {
    const [open, ...rest] = tokens(json);
    if (open !== "{") throw wrongType(name);
    const fields = new Map();
    let member = [];
    let depth = 0;
    for (const token of rest) {
      if (depth > 0 || (token !== "," && token !== "}")) {
        member.push(token);
        if (token === "{" || token === "[") depth++;
        if (token === "}" || token === "]") depth--;
      } else if (member.length > 0) {
        const key = JSON.parse(member[0]);
        if (fields.has(key)) throw new Refusal("repeated", `The challenge repeats the field "${visible(key)}".`);
        fields.set(key, member.slice(2).join(""));
        member = [];
      }
    }
    return fields;
  }

  function string(json, name) {
    if (json[0] !== '"') throw wrongType(name);
    return JSON.parse(json);
  }

  function field(json, name) {
    if (name === "params" || name === "texts") return new Map([...members(json, name)].map(([key, value]) => [key, string(value, key)]));
    if (name === "expires") {
      if (!/^\d{1,11}$/.test(json)) throw wrongType(name);
      return Number(json);
    }
    if (REQUIRED.includes(name) || OPTIONAL.includes(name)) return string(json, name);
    throw new Refusal("unknown", `The challenge has a field, "${visible(name)}", that this page cannot show.`);
  }

  const unwrapped = (text) => text.replace(/\p{White_Space}/gu, "");

  function payloadBytes(text) {
    const bare = unwrapped(text).replace(/^(?:[^#]*#|countersignrespond(?:--sign)?)/, "");
    if (!bare.startsWith("cs1.")) throw new Refusal("prefix", 'That is not a challenge. A challenge starts with "cs1."');
    if (bare.length - 4 > MAX_ENCODED) throw new Refusal("size", "The challenge is larger than 2,048 bytes.");
    const bytes = decode(bare.slice(4));
    if (!bytes) throw damaged();
    return bytes;
  }

  // parse reads a challenge, alone or at the end of a link or command line, or
  // throws a Refusal. The result's payload has the JSON's fields, with params and texts as Maps.
  async function parse(text, now) {
    const bytes = payloadBytes(text);
    const fields = members(jsonText(bytes), "payload");
    const missing = REQUIRED.find((name) => !fields.has(name));
    if (missing) throw new Refusal("missing", `The challenge has no "${missing}" field.`);
    const payload = Object.fromEntries([...fields].map(([name, json]) => [name, field(json, name)]));
    if (!ROLES.includes(payload.role)) throw new Refusal("role", `The challenge has an unknown role, "${visible(payload.role)}".`);
    const oneTimeKey = decode(payload.key);
    if (!(await usableKey(oneTimeKey))) throw new Refusal("key", "The challenge's key is unusable.");
    const challenge = { text: "cs1." + encode(bytes), bytes, payload, oneTimeKey };
    if (secondsLeft(challenge, now) === 0) {
      throw new Refusal("expired", "The challenge has expired by this device's clock.");
    }
    return challenge;
  }

  // checkTexts takes the texts as the server's status has them. If they are exactly those that the
  // challenge covers, it sets challenge.texts to a Map of them, which the caller must show whole.
  async function checkTexts(challenge, given) {
    const covered = challenge.payload.texts ?? new Map(), texts = new Map();
    for (const [name, digest] of covered) {
      const { salt, text } = (Object.hasOwn(given, name) && given[name]) || {};
      if (typeof text !== "string") throw new Refusal("text", `The text "${visible(name)}" is missing.`);
      // With a longer salt, the beginning of the text could go unseen.
      const bytes = typeof salt === "string" && decode(salt);
      if (bytes?.length !== 16) throw new Refusal("text", "A text's salt is not 16 bytes.");
      const own = encode(new Uint8Array(await crypto.subtle.digest("SHA-256", concat(bytes, utf8(text)))));
      if (own !== digest) throw new Refusal("text", `The text "${visible(name)}" is not the one that the challenge covers.`);
      texts.set(name, text.toWellFormed());
    }
    if (Object.keys(given).length !== covered.size) throw new Refusal("text", "There is a text that the challenge does not cover.");
    challenge.texts = texts;
  }

  const lacksTexts = (challenge) => challenge.payload.texts?.size > 0 && !challenge.texts;

  function answerable(challenge) {
    if (lacksTexts(challenge)) throw new Refusal("text", "The challenge's texts are missing.");
    return challenge;
  }

  const secondsLeft = (challenge, now) => Math.max(0, challenge.payload.expires - Math.floor(now / 1000));

  const macKey = async (privateKey, oneTimeKey) => concat(await x25519(privateKey, oneTimeKey), oneTimeKey, await x25519(privateKey, BASE_POINT));

  // answer returns the eight digits. The caller must first show the whole payload.
  async function answer(privateKey, challenge, password) {
    const { bytes, oneTimeKey } = answerable(challenge);
    const tag = await mac(await macKey(privateKey, oneTimeKey), "countersign-v1", utf8(password), bytes);
    return String(new DataView(tag.buffer).getBigUint64(0) % 100000000n).padStart(8, "0");
  }

  async function signingPair(privateKey) {
    const seed = await derive(privateKey, "countersign-v1 signing key");
    const key = await crypto.subtle.importKey("pkcs8", pkcs8("Ed25519", seed), "Ed25519", true, ["sign"]);
    return { key, point: decode((await crypto.subtle.exportKey("jwk", key)).x) };
  }

  // canSign reports whether this browser has Ed25519, which came later than X25519.
  const canSign = () => signingPair(BASE_POINT).then(() => true, () => false);

  // ssh writes each part after its length, as SSH does. No part here reaches 256 bytes.
  const ssh = (...parts) => concat(...parts.map((part) => (typeof part === "string" ? utf8(part) : part)).flatMap((part) => [[0, 0, 0, part.length], part]));

  // signingKey returns this device's key as a signers file lists it.
  const signingKey = async (privateKey) => "ssh-ed25519 " + btoa(String.fromCharCode(...ssh("ssh-ed25519", (await signingPair(privateKey)).point)));

  // A signature has no time of its own, so that of a longer challenge could be kept for later.
  const signable = (challenge, now) => secondsLeft(challenge, now) <= 65 * 60;

  // sign returns the long answer. The caller must first show the whole payload, and check that it is signable.
  async function sign(privateKey, challenge, password) {
    const { bytes, oneTimeKey, payload: { request, user, key } } = answerable(challenge);
    const pair = await signingPair(privateKey);
    const proof = await mac(await macKey(privateKey, oneTimeKey), "countersign-v1 answer", utf8(password), pair.point, bytes);
    const magic = utf8("SSHSIG"), version = [0, 0, 0, 1], scope = ssh("countersign", "", "sha512");
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-512", bytes));
    const signed = new Uint8Array(await crypto.subtle.sign("Ed25519", pair.key, concat(magic, scope, ssh(digest))));
    const signature = concat(magic, version, ssh(ssh("ssh-ed25519", pair.point)), scope, ssh(ssh("ssh-ed25519", signed)));
    return "csa1." + encode(utf8(JSON.stringify({ request, user, key, proof: encode(proof), signature: encode(signature) })));
  }

  const configured = (operation) => !RESERVED.includes(operation) && !operation.startsWith("countersign.");

  // postable reports whether the answer may go straight to the server, and not through Slack.
  const postable = ({ role, operation }) => role === "approve" && configured(operation);

  // confirmable reports whether a requester's answer may do so too, if the server says that it takes it.
  const confirmable = ({ role, operation }) => role === "request" && configured(operation);

  // parseInvitation reads an invitation, alone or at the end of its link, or throws a Refusal.
  function parseInvitation(text) {
    try {
      const bytes = decode(unwrapped(text).match(/^(?:.*?#invite=)?csi1\.(.*)$/)[1]);
      const fields = members(jsonText(bytes), "invitation");
      const [site, user, secret] = ["site", "user", "secret"].map((name) => string(fields.get(name), name));
      if (bytes.length <= 1024 && fields.size === 3 && decode(secret).length === 32) return { site, user, secret: decode(secret) };
    } catch {
      // Whatever is wrong, the remedy is the same.
    }
    throw new Refusal("invitation", "The invitation is cut off or damaged.");
  }

  // enrolLine returns what to send in Slack to enrol a "csk1." key, with or without an invitation.
  async function enrolLine(publicKey, invitation) {
    const line = `/countersign enroll ${publicKey}`;
    if (!invitation) return line;
    const { site, user, secret } = invitation;
    return `${line} csp1.${encode(await mac(secret, "countersign-v1 invitation", utf8(`${site}\0${user}\0`), decode(publicKey.slice(5))))}`;
  }

  // parsePassword returns five ASCII digits however they were typed, or null.
  function parsePassword(typed) {
    const digits = typed.replace(/[\p{White_Space}\p{Dash}\p{Cf}\u30fc]/gu, "");
    // Unicode keeps each script's ten digits in order, and some scripts side by side.
    const place = (code) => (/\p{Nd}/u.test(String.fromCodePoint(code - 1)) ? place(code - 1) + 1 : 0);
    return /^\p{Nd}{5}$/u.test(digits) ? [...digits].map((digit) => place(digit.codePointAt(0)) % 10).join("") : null;
  }

  function losAngeles(now, fields) {
    const format = new Intl.DateTimeFormat("en-US", { timeZone: "America/Los_Angeles", ...fields });
    return Object.fromEntries(format.formatToParts(now).map(({ type, value }) => [type, value]));
  }

  // passwordAt returns the daily password of the Los Angeles date at now.
  function passwordAt(now) {
    const { year, month, day } = losAngeles(now, { year: "numeric", month: "2-digit", day: "2-digit" });
    return month + day + (new Date(Date.UTC(year, month - 1, day)).getUTCDay() || 7);
  }

  // dateAt returns the Los Angeles date at now, in words.
  function dateAt(now) {
    const { weekday, day, month, year } = losAngeles(now, { weekday: "long", day: "numeric", month: "long", year: "numeric" });
    return `${weekday}, ${day} ${month} ${year}`;
  }

  const HIDDEN = /(?! )[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

  // visible spells out control and invisible characters, as \u{202E}.
  const visible = (text) => text.replace(HIDDEN, (c) => `\\u{${c.codePointAt(0).toString(16).toUpperCase()}}`);

  // Sequences in which a hidden character is part of ordinary writing.
  const WRITING = [
    /\u{1f3f4}\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f}/u, // three British flags
    /\p{ExtPict}[\ufe0e\ufe0f\p{EMod}]?(?:\u200d\p{ExtPict}[\ufe0f\p{EMod}]?)*|[#*0-9]\ufe0f\u20e3/u, // other emoji
    /(?=[\p{L}\p{M}])[\u0620-\u0dff][\u200c\u200d]/u, // a joiner in the scripts from Arabic to Sinhala
    /\p{sc=Han}[\ufe00-\ufe02\u{e0100}-\u{e01ef}]|[\u1820-\u18aa][\u180b-\u180f]/u, // a Han or Mongolian letter's variant
  ].map((pattern) => pattern.source).join("|");

  // What each kind of text may show as itself. A value may show no hidden character.
  const KEPT = { value: "(?!)", line: "\\t", name: WRITING, prose: WRITING + "|\\r?\\n|\\t" };

  // pieces splits text of a kind into what shows as itself and, at odd indexes, what must be spelled out.
  function pieces(text, kind) {
    const parts = [];
    let from = 0;
    for (const { 1: hidden, index } of text.matchAll(new RegExp(`${KEPT[kind]}|(${HIDDEN.source})`, "gu"))) {
      if (!hidden) continue;
      parts.push(text.slice(from, index), visible(hidden));
      from = index + hidden.length;
    }
    return [...parts, text.slice(from)];
  }

  return Object.freeze({
    supported, canSign, derive, identify, parse, checkTexts, lacksTexts, secondsLeft, answer, sign, signable, signingKey, postable, confirmable,
    parseInvitation, enrolLine, parsePassword, passwordAt, dateAt, visible, pieces,
  });
})();
