"use strict";

// The device's half of docs/protocol.md, on WebCrypto alone.
//
//   const challenge = await CountersignProtocol.parse(text, Date.now());
//   const code = await CountersignProtocol.answer(privateKey, challenge, password);
//
// A private key is a Uint8Array of 32 bytes, and a time is in Unix milliseconds.
globalThis.CountersignProtocol = (() => {
  const MAX_ENCODED = Math.ceil((2048 * 4) / 3);
  const REQUIRED = ["site", "request", "role", "user", "requester", "operation", "params", "reason", "expires", "key"];
  const OPTIONAL = ["title", "requester_name", "preview", "command"];
  const ROLES = ["request", "approve", "enroll"];

  // A Refusal's message is for people, and its kind is the protocol's failure class.
  class Refusal extends Error {
    constructor(kind, message) {
      super(message);
      this.kind = kind;
    }
  }
  const damaged = () => new Refusal("damaged", "The challenge is cut off or damaged. Copy all of it again.");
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
  const PKCS8_HEADER = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x6e, 4, 0x22, 4, 0x20];
  const BASE_POINT = concat([9], new Uint8Array(31));

  async function x25519(scalar, point) {
    const name = "X25519";
    const own = await crypto.subtle.importKey("pkcs8", concat(PKCS8_HEADER, scalar), name, false, ["deriveBits"]);
    const peer = await crypto.subtle.importKey("raw", point, name, true, []);
    const shared = new Uint8Array(await crypto.subtle.deriveBits({ name, public: peer }, own, 256));
    if (shared.every((b) => b === 0)) throw new Error("low-order point");
    return shared;
  }

  // supported reports whether this browser has X25519.
  const supported = () => x25519(BASE_POINT, BASE_POINT).then(() => true, () => false);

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
    if (name === "params") return new Map([...members(json, name)].map(([key, value]) => [key, string(value, key)]));
    if (name === "expires") {
      if (!/^\d{1,11}$/.test(json)) throw wrongType(name);
      return Number(json);
    }
    if (REQUIRED.includes(name) || OPTIONAL.includes(name)) return string(json, name);
    throw new Refusal("unknown", `The challenge has a field, "${visible(name)}", that this page cannot show. The page may be older than the server.`);
  }

  function payloadBytes(text) {
    const bare = text.replace(/\p{White_Space}/gu, "").replace(/^(?:[^#]*#|countersignrespond)/, "");
    if (!bare.startsWith("cs1.")) throw new Refusal("prefix", 'That is not a challenge. A challenge starts with "cs1."');
    if (bare.length - 4 > MAX_ENCODED) throw new Refusal("size", "The challenge is larger than 2,048 bytes.");
    const bytes = decode(bare.slice(4));
    if (!bytes) throw damaged();
    return bytes;
  }

  // parse reads a challenge, alone or at the end of a link or command line, or
  // throws a Refusal. The result's payload has the JSON's fields, with params as a Map.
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
      throw new Refusal("expired", "The challenge has expired by this device's clock. Ask for a new one in Slack.");
    }
    return challenge;
  }

  const secondsLeft = (challenge, now) => Math.max(0, challenge.payload.expires - Math.floor(now / 1000));

  // answer returns the eight digits. The caller must first show the whole payload.
  async function answer(privateKey, { bytes, oneTimeKey }, password) {
    const secret = concat(await x25519(privateKey, oneTimeKey), oneTimeKey, await x25519(privateKey, BASE_POINT));
    const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
    const tag = await crypto.subtle.sign("HMAC", key, concat(utf8("countersign-v1\0" + password), bytes));
    return String(new DataView(tag).getBigUint64(0) % 100000000n).padStart(8, "0");
  }

  // parsePassword returns five ASCII digits however they were typed, or null.
  function parsePassword(typed) {
    const digits = typed.replace(/[\p{White_Space}\p{Dash}\p{Cf}\u30fc]/gu, "");
    return /^[0-9\uff10-\uff19]{5}$/.test(digits) ? digits.normalize("NFKC") : null;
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

  return Object.freeze({ Refusal, supported, identify, parse, secondsLeft, answer, parsePassword, passwordAt, dateAt, visible });
})();
