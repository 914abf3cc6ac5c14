
// What a device and the server say to each other about one challenge.
globalThis.CountersignExchange = class {
  status = null; // the server's latest status, if it has given one
  stale = false; // the latest call for a status failed
  asked = false; // the first call for a status has ended, or is taking too long
  textFault = ""; // why the texts in the latest status were refused

  #answersURL;
  #changed;
  #turn = 0; // so that a slow status cannot replace a later one
  #timer;
  #busySince = performance.now();
  #closed = false;

  // answersURL is empty if there is no server. changed is called whenever something is learnt.
  // progress is what must outlast a reload:
  //
  //   live       the challenge was seen before it expired
  //   sent       an answer was sent
  //   accepted   the server's reply to an answer that counted
  //   stopped    the server's reply to a denial
  constructor(answersURL, challenge, changed, progress = {}) {
    this.#answersURL = answersURL;
    this.#changed = () => this.#closed || changed();
    this.challenge = challenge;
    this.progress = { ...progress, live: progress.live || CountersignProtocol.secondsLeft(challenge, Date.now()) > 0 };
    this.asked = !answersURL;
    if (!answersURL) return;
    this.#refresh();
    setTimeout(() => {
      this.asked = true;
      this.#changed();
    }, 2000);
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  // posts reports whether the answer goes straight to the server. A requester's does only if the server says so.
  get posts() {
    const { payload } = this.challenge;
    if (!this.#answersURL) return false;
    if (CountersignProtocol.postable(payload)) return this.status?.postable !== false;
    return CountersignProtocol.confirmable(payload) && this.status?.postable === true;
  }

  // withheld says why the challenge cannot be answered for want of its texts, or returns "".
  get withheld() {
    if (!CountersignProtocol.lacksTexts(this.challenge)) return "";
    if (this.textFault) return this.textFault;
    const { noServer, notSent, notArrived } = CountersignStatus.UNSEEN;
    if (!this.#answersURL) return noServer;
    return this.status && !this.stale ? notSent : notArrived;
  }

  // offersDenial stays true while the server is silent, since a denial may still get through.
  get offersDenial() {
    const { accepted, stopped } = this.progress;
    if (!this.#answersURL || accepted || stopped || this.challenge.payload.role !== "approve") return false;
    return this.status ? this.status.can_deny : CountersignProtocol.secondsLeft(this.challenge, Date.now()) > 0;
  }

  // stopped reports whether this person has denied or cancelled the request, here or in Slack.
  get stopped() {
    return Boolean(this.progress.stopped) || (this.status?.ending?.by === "you" && ["denied", "cancelled"].includes(this.status.state));
  }

  // post returns as much of the reply as came: its HTTP status, and either its body or the words of a refusal.
  async #post(path, fields, timeout) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields), redirect: "error" };
    const response = await fetch(new URL(path, this.#answersURL), { ...options, signal: AbortSignal.timeout(timeout) }).catch(() => null);
    const json = await response?.json().catch(() => null);
    const code = response?.status;
    if (code === 200 && json?.request === this.challenge.payload.request && typeof json.state === "string") return { code, body: json };
    const refused = code >= 400 && code < 500 && typeof json?.error?.message === "string";
    return { code, refusal: refused ? CountersignProtocol.visible(json.error.message) : "" };
  }

  // refresh asks for the status, and goes on asking until the request is over.
  async #refresh() {
    if (this.#closed) return;
    const mine = ++this.#turn;
    clearTimeout(this.#timer);
    const wait = CountersignProtocol.lacksTexts(this.challenge) ? 30000 : 5000;
    const { body, refusal } = await this.#post("challenges/status", { challenge: this.challenge.text }, wait);
    if (body?.texts && CountersignProtocol.lacksTexts(this.challenge)) {
      this.textFault = await CountersignProtocol.checkTexts(this.challenge, body.texts).then(() => "", (fault) => fault.message);
    }
    if (mine !== this.#turn) return;
    Object.assign(this, { status: body ?? this.status, stale: !body, asked: true });
    this.#changed();
    if (!refusal && body?.phase !== "over") this.#askLater();
  }

  // The longer nobody does anything here, the less often the server is asked. A hidden tab does not ask.
  #askLater() {
    const wait = Math.min(10000, 1000 + (performance.now() - this.#busySince) / 20);
    this.#timer = setTimeout(() => (document.hidden && !this.#closed ? this.#askLater() : this.#refresh()), wait);
  }

  // act posts an answer or a denial, and keeps its reply. The status then tells what became of it, even if the reply was lost.
  async #act(path, fields, keptAs) {
    const reply = await this.#post(path, fields, 15000);
    if (reply.body) Object.assign(this, { status: null, progress: { ...this.progress, [keptAs]: reply.body } });
    this.#busySince = performance.now();
    await this.#refresh();
    return reply;
  }

  // answer posts a long answer, and returns the reply.
  async answer(long) {
    const earlier = this.progress.sent;
    this.progress.sent = true;
    this.#changed();
    const reply = await this.#act("answers", { answer: long }, "accepted");
    if (reply.refusal) this.progress.sent = earlier;
    return reply;
  }

  // deny denies the request, or cancels one's own. If that fails, it returns what to tell the person.
  async deny(note) {
    const { refusal } = await this.#act("challenges/deny", { challenge: this.challenge.text, note }, "stopped");
    if (this.stopped) return "";
    const { undenied, maybeUndenied } = CountersignStatus.denialFailures(this);
    if (refusal) return `${refusal} ${undenied}`;
    const unsure = this.stale || [this.status?.hold, this.status?.obstacle].includes("objected");
    return `The server did not confirm it. ${unsure ? maybeUndenied : undenied}`;
  }
};
