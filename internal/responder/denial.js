
// Deny, and a requester's "This wasn't me". Neither needs a key.
const Denial = (() => {
  const { byId, reveal, bring } = View;
  let exchange = null;
  let redraw = null;
  let writing = false; // the form for the note is open

  function begin(current, draw) {
    [exchange, redraw, writing] = [current, draw, false];
    byId("denial-note").value = byId("undenied").textContent = "";
  }

  function fail(message) {
    byId("undenied").textContent = message;
    if (message) bring(byId("undenied"));
  }

  // isOpen reports whether the form is to be shown. If it has to be taken away, the person is told.
  function isOpen() {
    if (exchange.stopped) byId("undenied").textContent = "";
    if (writing && !exchange.offersDenial) {
      writing = false;
      if (!exchange.stopped) fail(CountersignStatus.denialFailures(exchange).undenied);
    }
    return writing;
  }

  // draw offers Deny beside the button that answers, or alone if that is not shown.
  function draw(answering) {
    const { offersDenial, asked, challenge: { payload } } = exchange;
    const confirms = payload.role === "request" && exchange.posts;
    reveal({ deny: offersDenial, "deny-alone": offersDenial && asked && !answering && !writing, disown: confirms, "just-asked": confirms });
    reveal({ "deny-in-slack": payload.role === "approve" && !offersDenial });
  }

  function write(open) {
    writing = open;
    fail("");
    redraw();
    bring(byId(open ? "denial" : "details"), byId(open ? "denial-note" : "deny"));
  }

  async function send(note) {
    const mine = exchange;
    fail("");
    const failure = await mine.deny(note);
    if (mine === exchange) fail(failure);
  }

  function listen(on) {
    for (const id of ["deny", "deny-alone"]) on(id, "click", () => write(true));
    on("denial-back", "click", () => write(false));
    on("denial", "submit", () => send(byId("denial-note").value));
    on("disown", "click", () => send("This wasn't me."));
  }

  return { begin, isOpen, draw, listen };
})();
