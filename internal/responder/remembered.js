
// The daily password, if the person asked to have it remembered. The entry is
// { date, password }, and {} once that date is over: the choice outlasts the day.
const Remembered = (() => {
  const SLOT = "countersign.password";

  // attempt returns undefined where the browser refuses storage.
  function attempt(step) {
    try {
      return step(localStorage);
    } catch {
      return undefined;
    }
  }

  const write = (entry) => attempt((storage) => storage.setItem(SLOT, JSON.stringify(entry)));
  const keep = (password, now) => write({ date: CountersignProtocol.dateAt(now), password });
  const forget = () => attempt((storage) => storage.removeItem(SLOT));

  function recall(now) {
    const entry = attempt((storage) => JSON.parse(storage.getItem(SLOT)));
    if (entry?.date === CountersignProtocol.dateAt(now)) return { wanted: true, password: entry.password };
    if (entry) write({});
    return { wanted: Boolean(entry) };
  }

  return { keep, forget, recall };
})();
