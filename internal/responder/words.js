
// The device's own words. terminal/words.go does the same, from the same table.
globalThis.CountersignWords = ((words) => {
  // own keeps a name such as "constructor" from finding what every object inherits.
  const own = (table, name) => (Object.hasOwn(table, name) ? table[name] : undefined);

  // standing says where a request stands after an approval. An older server gives
  // no phase and no hold, and a later one may give an unknown phase.
  function standing({ state, phase, hold }) {
    const sentence = own(words.phases, phase) ?? own(words.states, state) ?? `The request's state is now "${state}".`;
    return CountersignProtocol.visible(hold ? `${sentence} ${hold}` : sentence);
  }

  // Only a single word cannot imitate the arrow between two values.
  const oneWord = (value = "") => /^[a-z0-9+]+$/.test(value);

  // read words a built-in operation, whose name no configured one can have, as {title, rows, copied}.
  // It returns null if it cannot account for every parameter, and the payload is then shown as it is.
  function read(payload) {
    const builtin = own(words.builtins, payload.operation);
    if (!builtin) return null;
    const left = new Map(payload.params);
    const rows = payload.title && payload.title !== builtin.title ? [{ label: "Also titled", text: payload.title }] : [];
    for (const name of builtin.changes ?? []) {
      const from = left.get(`old_${name}`), to = left.get(name);
      if (!oneWord(from) || !oneWord(to)) return null;
      rows.push(from === to ? { label: "Keeps", text: `${name}: ${to}` } : { label: "Changes", text: `${name}: ${from} \u2192 ${to}` });
      left.delete(`old_${name}`);
      left.delete(name);
    }
    for (const name of builtin.params ?? []) {
      const { label, lead = "" } = words.params[name];
      if (left.has(name)) rows.push({ label, text: lead + left.get(name) });
      left.delete(name);
    }
    const copied = new Map();
    for (const [name, value] of left) {
      if (!builtin.copies || !name.startsWith("params.")) return null;
      copied.set(name.slice("params.".length), value);
    }
    return { title: builtin.title, rows, copied };
  }

  return Object.freeze({ own, standing, read });
})(WORDS_JSON);
