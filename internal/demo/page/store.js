// The server's state, what the visitor is looking at, and the way to act.
import { setText, toast } from "./dom.js";

// state is internal/demo's, for the present persona.
export let state = null;
export const looking = { person: history.state?.person ?? "first", place: "channel", help: "first", pane: "workspace" };

let redraw = () => {};
let following = new AbortController();

export const person = (id) => state.people.find((p) => p.id === id);

export function look(change) {
  const switched = change.person && change.person !== looking.person;
  Object.assign(looking, switched ? { place: "channel" } : {}, change);
  history.replaceState({ person: looking.person }, ""); // which a reload keeps
  if (switched) following.abort();
  else if (state?.me === looking.person) redraw();
  if (change.place === "home") act("home");
}

// follow asks for each next state, which the server holds back until it differs.
export async function follow(draw) {
  redraw = draw;
  for (let seen = ""; ; ) {
    following = new AbortController();
    const { signal } = following;
    try {
      const response = await fetch(`/demo/${looking.person}/state?seen=${seen}`, { signal });
      if (response.status === 404) looking.person = "first"; // the person was of an earlier demo at this address
      if (!response.ok) throw new Error(await response.text());
      state = { modals: [], ...(await response.json()) };
      if (looking.person === "first") looking.person = state.me;
      seen = response.headers.get("State-Version");
    } catch {
      seen = "";
      if (signal.aborted) continue;
      setText("offline", "The demo has stopped. Run countersign demo again, and open the address that it prints.");
      await new Promise((resolve) => setTimeout(resolve, 2000));
      continue;
    }
    setText("offline", "");
    if (state.me === looking.person) redraw();
  }
}

let queue = Promise.resolve();

// act does something as the present persona, after whatever was done before,
// and reports whether it could. What comes of it arrives with the next state.
export function act(action, gesture = {}) {
  const as = looking.person;
  return (queue = queue.then(() => send(as, action, gesture)));
}

async function send(as, action, gesture) {
  try {
    const response = await fetch(`/demo/${as}/${action}`, { method: "POST", body: JSON.stringify(gesture) });
    if (!response.ok) toast(await response.text());
    return response.ok;
  } catch {
    toast("The demo does not answer.");
    return false;
  }
}
