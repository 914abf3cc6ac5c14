
// The device's own sentences for the server's status, whose values docs/openapi.yaml lists.
// A value that is not known here adds nothing to what is said.
globalThis.CountersignStatus = (() => {
  const Protocol = CountersignProtocol;
  const { own, standing } = CountersignWords;
  const sentences = (...parts) => parts.filter(Boolean).join(" ");

  const HOLDS = {
    frozen: "Countersign is frozen, and nothing starts until an admin ends the freeze.",
    cooldown: "This operation ran a short while ago, and is in its cooldown.",
    denying: "Somebody is writing a denial.",
    objected: "Somebody has denied it, and their right to do so is being checked.",
    unconfirmed: "The server cannot check yet that everybody is still entitled.",
    outside_window: "The operation's schedule does not let it start now.",
    same_grant_busy: "An earlier grant of the same is being made or reverted.",
    commits_lost: "The server's database has lost changes, and nothing starts until an admin has dealt with that.",
    unseen: "Its veto window has not begun, since its card could not be shown.",
    too_few_approvers: "Too few of its approvers can approve.",
    timed_out: "Its time ran out.",
    redefined: "Its operation changed after it was asked for.",
  };
  const BARRIERS = {
    no_device: "You have no enrolled device. Ask an admin for an invitation.",
    locked_out: "You are locked out after wrong codes. Send /countersign status in Slack to see for how long.",
    suspended: "Your account is suspended. An admin can restore it.",
  };
  // Each is a heading, and what to add to where the request stands.
  const PARTS = {
    approved: ["You have approved this already"],
    spare: ["Your approval is not needed"],
    onlooker: ["You cannot approve this", "You are not among those who may."],
    unchecked: ["You cannot answer just now", "The server could not check your groups. This page keeps asking."],
  };
  const RENEW = "Open the request in Slack again for a new one.";
  const FATES = {
    replaced: ["A later challenge has replaced this one", RENEW],
    expired: ["This challenge has expired", RENEW],
    closed: ["This challenge can no longer be answered", RENEW],
  };
  const STOPPERS = { you: "You", requester: "The requester", somebody_else: "Somebody else" };
  const SETBACKS = { failed: "it failed", unknown: "the outcome is not known", denied: "then denied", cancelled: "then cancelled", expired: "it expired" };
  const ANSWERED = { approve: "Approved", request: "Confirmed", enroll: "Code accepted" };

  // UNSEEN says why a long text is not shown, and what the person can do about that.
  const unseen = (why) => `This request has a long text, and you cannot answer without seeing it. ${why}`;
  const UNSEEN = {
    noServer: unseen("This page knows no server to fetch it from: ask an admin to update the page."),
    notArrived: unseen("It has not come from the server. Check that this device can reach Countersign, and open the request in Slack again."),
    notSent: unseen("The server did not send it. Open the request in Slack again, and tell an admin if that does not help."),
    undrawn: unseen("This browser could not show it. Try another device that you have enrolled, or tell an admin outside Slack."),
  };

  // time writes an instant in the reader's zone, which it names.
  function time(instant) {
    const date = new Date(instant);
    if (Number.isNaN(date.getTime())) return "";
    const year = date.getFullYear() === new Date(Date.now()).getFullYear() ? undefined : "numeric";
    const second = date.getSeconds() ? "2-digit" : undefined;
    return date.toLocaleString("en-GB", { weekday: "short", day: "numeric", month: "short", year, hour: "2-digit", minute: "2-digit", second, timeZoneName: "short" });
  }

  // localTime returns the time with which a payload's value ends, in the reader's zone, or "".
  const localTime = (value) => time(value.match(/(?:^| )(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)$/)?.[1]);

  const count = (n, unit) => `${n} ${unit}${n === 1 ? "" : "s"}`;

  function duration(seconds) {
    const parts = { day: seconds / 86400, hour: (seconds % 86400) / 3600, minute: (seconds % 3600) / 60, second: seconds % 60 };
    return sentences(...Object.entries(parts).map(([unit, n]) => n >= 1 && count(Math.floor(n), unit))) || "under a second";
  }

  const hold = (cause, ends) => sentences(own(HOLDS, cause), ends && `That ends on ${time(ends)}.`);

  // where says where the request stands, and why.
  function where(status) {
    const { state, phase, until, ending, obstacle, approvals_missing: missing } = status;
    const stopper = own(STOPPERS, ending?.by);
    if (stopper && (state === "denied" || state === "cancelled")) return `${stopper} ${state} the request.`;
    if (ending?.executor_refused) return "The executor refused the request, so nothing ran.";
    if (phase === "on_hold") return sentences(standing({ state, phase }), hold(status.hold, until));
    const ahead = obstacle && phase !== "lapsing" && hold(obstacle, status.obstacle_ends);
    if (phase === "starting" && obstacle) return sentences(standing({ state, phase: "on_hold" }), ahead);
    return sentences(
      phase === "awaiting_approval" && missing > 0 ? `The request is waiting for ${count(Number(missing), "more approval")}.` : standing({ state, phase }),
      phase === "awaiting_time" && until && `That is ${time(until)}.`,
      hold(status.hold),
      ahead,
    );
  }

  // forecast says what would hold the request even after this answer, or returns "".
  function forecast({ status, challenge }) {
    if (!status) return "";
    const { obstacle, earliest_start: earliest } = status;
    const saidElsewhere = [status.obstacle_ends, challenge.payload.title && status.notes?.start_at].includes(earliest);
    const start = earliest && !saidElsewhere && `It cannot start before ${time(earliest)}.`;
    return sentences(obstacle && "It would not start yet.", hold(obstacle, status.obstacle_ends), status.hold !== obstacle && hold(status.hold), start);
  }

  // notes returns what only the server says, as [label, text]. A payload without a title is signed for
  // an executor that does not trust the server, so the server may not dress it up.
  function notes({ status, challenge: { payload } }) {
    if (!payload.title || !status?.notes) return [];
    const { user_name: user, names, risk, start_at: start, lasts_seconds: lasts } = status.notes;
    const values = [...payload.params.values()].flatMap((value) => value.split(","));
    return [
      ["Link for", user], ...Object.entries(names ?? {}).filter(([id]) => values.includes(id)).map(([id, name]) => [`${id} is`, name]),
      ["Risk", risk], ["Starts", Date.parse(start) > Date.parse(status.now) && time(start)], ["Lasts", lasts > 0 && duration(lasts)],
    ].filter(([, text]) => text && typeof text === "string");
  }

  // denialFailures says that nothing was denied, and sends the person to Slack while that could still help.
  function denialFailures({ status, challenge: { payload: { role } } }) {
    const [done, button] = role === "approve" ? ["denied", "Deny"] : ["cancelled", "Cancel"];
    const advice = status?.ending || status?.state === "running" ? "It is too late for that, in Slack too." : `Use Slack: choose ${button} on the request.`;
    return { undenied: `Nothing was ${done} from here. ${advice}`, maybeUndenied: `As far as this page can tell, nothing was ${done}. ${advice}` };
  }

  function afterStop(exchange) {
    const { status, progress: { stopped }, challenge: { payload } } = exchange;
    if (stopped?.held && !status?.ending) {
      const checking = !status || [status.hold, status.obstacle].includes("objected");
      if (!checking) return { heading: "Your denial did not count", text: sentences(denialFailures(exchange).undenied, where(status)) };
      return { heading: "Held, not yet denied", text: "Your right to deny could not be checked. The request will not start until it can be, and your denial counts then." };
    }
    const { state } = status ?? stopped;
    if (state === "denied") return { heading: "Denied", text: status ? where(status) : standing(stopped), good: true };
    const warning = payload.role === "request" &&
      "If you did not ask for it, somebody may be in your Slack account. Send /countersign suspend there, and tell an admin outside Slack.";
    return { heading: state === "cancelled" ? "Cancelled" : "Nothing was denied", text: sentences(status ? where(status) : standing(stopped), warning) };
  }

  function afterAnswer({ status, stale, progress: { accepted }, challenge: { payload } }) {
    const done = ANSWERED[payload.role];
    if (!status && !stale) return { heading: done, text: "Asking the server where the request stands.", good: true };
    if (!status) return { heading: done, text: sentences(standing(accepted), "That was when you answered. Slack shows what happens next."), good: true };
    const { state, phase, part, obstacle } = status;
    if (payload.role === "approve" && part === "wanted") return { heading: "Your approval no longer counts", text: sentences(where(status), "Open it in Slack again.") };
    if (payload.role === "enroll" && state === "succeeded") return { heading: "You are enrolled", text: "This device can now answer for you.", good: true };
    const held = phase === "on_hold" || (phase === "starting" && obstacle);
    const setback = phase === "lapsing" ? "it will not run" : held ? "on hold" : own(SETBACKS, phase === "forgotten" ? "unknown" : state);
    return { heading: setback ? `${done}, but ${setback}` : done, text: where(status), good: !setback };
  }

  // whyClosed returns a heading and advice for a challenge that the server would no longer take.
  function whyClosed(status, role) {
    const waiting = status.phase !== "lapsing" && status.state === (role === "approve" ? "pending" : "unverified");
    if (role === "approve" && status.part === "approved") return PARTS.approved;
    if (role === "approve" && ["scheduled", "running", "succeeded"].includes(status.state)) return PARTS.spare;
    if (!waiting) return [`Nothing is left to ${role === "approve" ? "approve" : "confirm"}`];
    if (own(BARRIERS, status.barrier)) return ["You cannot answer now", BARRIERS[status.barrier]];
    return own(PARTS, status.part) ?? own(FATES, status.challenge) ?? FATES.closed;
  }

  function afterClosing({ status, offersDenial, challenge: { payload } }) {
    const [heading, advice] = whyClosed(status, payload.role);
    const deniable = payload.role === "approve" && ["pending", "scheduled"].includes(status.state) && status.phase !== "lapsing";
    return { heading, text: sentences(advice, where(status), deniable && !offersDenial && "To deny it, use Slack.") };
  }

  // afterExpiry blames the device's clock only where there is reason to.
  function afterExpiry({ status, stale, progress: { live, sent }, challenge }) {
    const [heading] = FATES.expired;
    if (sent && (stale || !status)) return { heading: "Your answer may have counted", text: "It was sent, but no reply came. The request in Slack shows whether it did." };
    if (status && !stale && !live && Protocol.secondsLeft(challenge, Date.parse(status.now)) > 30) {
      return { heading: "This device's clock is ahead", text: `By it the challenge has expired, but the server's says ${time(status.now)}. Correct the clock, and reload.` };
    }
    return { heading, text: sentences(RENEW, !live && !status && "If that expires at once, correct this device's clock.") };
  }

  function conclusion(exchange) {
    const { status, progress: { accepted, stopped }, challenge } = exchange;
    const answered = accepted || status?.challenge === "answered";
    if (stopped || (exchange.stopped && !answered)) return afterStop(exchange);
    if (answered) return afterAnswer(exchange);
    const expired = Protocol.secondsLeft(challenge, Date.now()) === 0;
    if (status?.open === false) return afterClosing(exchange);
    return expired && exchange.asked ? afterExpiry(exchange) : null;
  }

  // outcome returns { heading, text, good } once the challenge is not to be answered, and null until then.
  function outcome(exchange) {
    const result = conclusion(exchange);
    const { status, stale } = exchange;
    if (!result || !stale || !status || status.open) return result;
    return { ...result, text: `${result.text} That was on ${time(status.now)}. The server has not answered since, so look in Slack.` };
  }

  // omission says how much of a cut preview is left out, or is empty if the server has not said.
  function omission({ status }) {
    const bytes = Number(status?.notes?.preview_omitted_bytes);
    return bytes > 0 ? `The server says that ${bytes.toLocaleString("en-GB")} more bytes are left out.` : "";
  }

  return Object.freeze({ outcome, forecast, notes, omission, localTime, denialFailures, UNSEEN });
})();
