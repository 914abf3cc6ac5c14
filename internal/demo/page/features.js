// The list of things to try next. An entry is ticked once the audit log shows it.
import { suggest } from "./chat.js";
import { button, byId, el, sync } from "./dom.js";
import { deletion, someAccount } from "./guide.js";
import { act, look, person, state } from "./store.js";

const RHEA = "U0RHEA";
const SAM = "U0SAM";
const SOFIA = "U0SOFIA";
const ADA = "U0ADA";
const NIA = "U0NIA";

const write = (command, label = "Write the request", who = RHEA) => button(label, () => suggest(who, `/countersign ${command()}`.trim()));
const visit = (label, person, place) => button(label, () => look({ person, place, pane: "workspace" }));
const link = (label, href) => el("a.button", { href, target: "_blank", rel: "noopener" }, label);
const onHost = (label, command) => button(label, () => act("host", { text: command }));
const logged = (event, operation) => (e) => e.event === event && (!operation || e.operation === operation);

// newInvoice goes to the account of the latest deletion, if it is still there.
function newInvoice() {
  const asked = state.audit.findLast(logged("request.created", "account_deletion"))?.params.account_id;
  act("invoice", { text: state.data.accounts.some((a) => a.id === asked) ? asked : someAccount() });
}

const SAMPLE_FIX = `-- An import lost these limits.
update accounts
set daily_limit = 25000
where id in (4523, 4524);

-- It also misnamed a customer.
update accounts
set name = 'Sample Books'
where id = 4524;`;

// openFix sends the command itself, since the message box holds only one line.
async function openFix() {
  suggest(RHEA, "");
  await act("say", { channel: state.places[0].id, text: `/countersign sql_fix sql="${SAMPLE_FIX}" reason="INC-204, a bad import"` });
}

const FEATURES = {
  sql: {
    title: "A SQL fix, approved line by line",
    text: "Send this SQL as Rhea, or write your own. Then choose Review as Sam: his device shows every line, and his answer covers exactly those. " +
      "The preview sees only an empty table. Once he approves, the fix runs in one transaction, and the accounts below change.",
    offers: () => [button("Fill in the form", openFix), visit("Sam's messages", SAM, "direct")],
    tried: logged("request.succeeded", "sql_fix"),
  },
  preview: {
    title: "A preview that goes stale",
    text: "Ask for a deletion, and read Will affect on its card. Add an invoice to the account, then approve as Sam: nothing runs.",
    offers: () => [button("Write the request", () => suggest(RHEA, deletion())), button("Add an invoice", newInvoice)],
    tried: (e) => e.actor === "server" && logged("request.cancelled", "account_deletion")(e),
  },
  veto: {
    title: "A veto window",
    text: "Once approved, a firewall change waits 20 seconds. Deny it as Sofia in that time, or let it run. It waits while the Deny dialog is open.",
    offers: () => [write(() => 'firewall_rule_change action=allow source=203.0.113.0/24 port=22 reason="vendor access"')],
    tried: logged("request.scheduled", "firewall_rule_change"),
  },
  grant: {
    title: "Timed grants",
    text: "Ben's role undoes itself after 20 seconds. A payment limit lasts 5 minutes, or until you choose Revert now on its card.",
    offers: () => [
      write(() => 'role_escalation person=@ben role=admin reason="incident 12"', "Raise Ben's role"),
      write(() => `payment_threshold_override account_id=${someAccount()} limit=250000 reason="payroll"`, "Raise a limit"),
    ],
    tried: logged("revert.succeeded"),
  },
  refund: {
    title: "Rules that follow the amount",
    text: "A refund of up to $500 needs either supervisor. A larger one needs finance, which is Sofia, and security, which is Sam. The reason must name a ticket. Rhea confirms a refund on her device, with no code to type.",
    offers: () => ["49.90", "1200"].map((amount) => write(() => `refund account_id=${someAccount()} amount=${amount} reason="SUP-12, charged twice"`, `Refund $${amount}`)),
    tried: logged("request.succeeded", "refund"),
  },
  search: {
    title: "A customer, picked by name",
    text: "In the refund's form, type part of a name, such as bak. A command searches the accounts as you type, and the request gets the account's id.",
    offers: () => [write(() => "refund", "Use the form")],
  },
  manager: {
    title: "The manager, and a later call",
    text: "A command looks up Rhea's manager, who is Sofia, and only she is called. Wait 20 seconds, and Sam is called too, for security.",
    offers: () => [write(() => 'data_for_a_report dataset=invoices reason="board meeting"'), visit("Sofia's messages", SOFIA, "direct"), visit("Sam's messages", SAM, "direct")],
    tried: logged("request.succeeded", "data_for_a_report"),
  },
  access: {
    title: "Access for as long as you choose",
    text: "Pick the database, the length and the start. Staging needs no approver. Choose Extend in Rhea's direct messages before it ends, and the later grant takes over.",
    offers: () => [write(() => "database_access", "Use the form")],
    tried: logged("request.succeeded", "database_access"),
  },
  glass: {
    title: "Break glass",
    text: "Confirm this request, then choose Break glass: it starts with no approval. Afterwards Sam, for security, accepts or flags that on its card.",
    offers: () => [write(() => 'database_access database=production for=30s reason="checkout is down"'), visit("Switch to Sam", SAM, "channel")],
    tried: (e) => e.event === "review.accepted" || e.event === "review.flagged",
  },
  signed: {
    title: "An approval that cannot be forged",
    text: "This deletion runs in an executor, which believes only signatures. Sign it as Rhea, then write Sam's approval straight into the database. " +
      "The server is fooled, and Rhea's messages show the executor refusing. Choose Ask again and approve as Sam, and it runs.",
    offers: () => [
      write(() => `signed_deletion account_id=${someAccount()} reason="erasure ticket 89"`),
      button("Forge Sam's approval", async () => (await act("close-all")) && (await act("forge")) && look({ person: RHEA, place: "direct", pane: "workspace" })),
    ],
    tried: logged("request.failed", "signed_deletion"),
  },
  batch: {
    title: "A batch, with two approvals",
    text: "One code from each person covers every account listed. This one needs both Sam and Sofia.",
    offers: () => [write(() => `batch_deletion account_ids=${state.data.accounts.slice(-3).map((a) => a.id)} reason="dormant for years"`)],
    tried: logged("request.succeeded", "batch_deletion"),
  },
  webhook: {
    title: "A signed webhook",
    text: "Rotation posts to a sample service on this machine, which checks the signature. Its answer reaches Rhea by direct message.",
    offers: () => [write(() => 'certificate_rotation host=api.example.com reason="routine rotation"')],
    tried: logged("request.succeeded", "certificate_rotation"),
  },
  export: {
    title: "No approver needed",
    text: "For an export, the requester's code is enough. Ask again within 10 seconds to meet the cooldown.",
    offers: () => [write(() => 'bulk_data_export dataset=customers reason="quarterly report"'), write(() => "", "Use the form")],
    tried: logged("request.succeeded", "bulk_data_export"),
  },
  pipeline: {
    title: "A pipeline",
    text: "A job asks with a token, waits, and runs its own command once a supervisor approves. It says --for Sofia, whose release it is, so only Sam can.",
    offers: () => [button("Run the pipeline", () => act("pipeline")), visit("Switch to Sam", SAM, "channel")],
    tried: logged("request.succeeded", "deploy"),
    console: "pipeline",
  },
  reminder: {
    title: "A reminder, then expiry",
    text: "Confirm this request and leave it. After 30 seconds Sam gets a reminder by direct message, and after 40 it expires.",
    offers: () => [write(() => `urgent_write_off account_id=${someAccount()} reason="billing error"`), visit("Sam's messages", SAM, "direct")],
    tried: logged("request.expired", "urgent_write_off"),
  },
  home: {
    title: "The Home tab",
    text: "What waits for your approval, your requests, active grants and devices.",
    offers: () => [visit("Sam's Home", SAM, "home"), visit("Rhea's Home", RHEA, "home")],
  },
  freeze: {
    title: "A freeze",
    text: "An admin stops every new run at once, with no code. Ending the freeze takes one.",
    offers: () => [write(() => "freeze suspected breach", "Freeze", ADA), write(() => "unfreeze", "End it", ADA)],
    tried: logged("freeze.ended"),
  },
  suspend: {
    title: "“This wasn't me”",
    text: "The message about a new device or a lockout has a button that suspends the account. Press it as Sam, then restore him as Ada.",
    offers: () => [visit("Sam's messages", SAM, "direct"), write(() => "restore @sam", "Restore Sam", ADA)],
    tried: logged("person.restored"),
  },
  host: {
    title: "The way back in",
    text: "Nobody in Slack can restore or unlock Ada, the only admin. That takes a command on the server's host. These act on whoever you are now.",
    offers: () => [onHost("Restore", "restore"), onHost("Unlock", "unlock"), onHost("Enrol a new device", "enroll"), onHost("End a freeze", "unfreeze")],
    tried: (e) => e.actor.startsWith("host:") && e.actor !== "host:demo" && e.event !== "invitation.created",
    console: "host",
  },
  invite: {
    title: "Invite a newcomer",
    text: "Nia has no device. Invite her on the host, and open the link that it prints. Make a passkey there, and send its line as Nia. From then on she chooses Use a key of my own.",
    offers: () => [onHost("Invite Nia", "invite"), visit("Be Nia", NIA, "direct")],
    tried: (e) => logged("device.enrolled")(e) && Boolean(e.params?.invited_by),
    console: "host",
  },
  key: {
    title: "A key of your own",
    text: "Make a passkey on the real responder page, and send the command that it gives you as Rhea. Answer there, then vouch with her sample device. From then on, choose Use a key of my own.",
    offers: () => [link("Open the responder", "/respond#setup")],
    tried: logged("request.succeeded", "enroll"),
  },
  report: {
    title: "The auditor's report",
    text: "All that you have done here, from the verified log: who asked, who approved and when, who could have, and the exceptions. It prints on A4.",
    offers: () => [link("Open the report", "/demo/report")],
  },
  inbox: {
    title: "The screening inbox",
    text: "Messages that ask for something are sorted by their fields alone, whatever their text claims. The desk does the same without Slack.",
    offers: () => [write(() => "inbox", "Write the command"), link("Open the desk", "/desk")],
  },
};

function job(op) {
  const inputs = [...(op.params ?? []), "reason"].map((name) => el(op.texts?.includes(name) ? "textarea" : "input", { name, placeholder: name, ariaLabel: name }));
  const params = () => Object.fromEntries(inputs.map((input) => [input.name, input.value]));
  return [...inputs, button("Run the pipeline", () => act("rehearse-pipeline", { text: op.name, params: params() }))];
}

// A rehearsal lists the file's operations in place of the features.
const rehearsed = (op) => [op.name, {
  title: op.title,
  text: op.pipeline ? `Only a pipeline asks for ${op.name}.` : `/countersign ${op.name} opens its form.`,
  offers: () => (op.pipeline ? job(op) : [write(() => op.name, `Ask as ${person(op.asker).name}`, op.asker)]),
  tried: logged("request.succeeded", op.name),
  console: op.pipeline && "pipeline",
}];

const withInvitationLinks = (text) => text.split(/(http\S+#invite=\S+)/)
  .map((part, i) => (i % 2 && part.startsWith(`${location.origin}/`) ? el("a", { href: part, target: "_blank", rel: "noopener" }, part) : part));

const reveal = ({ target }) => target.open && target.scrollIntoView({ block: "nearest" });

const drawFeature = (name, { title, text, offers }) => el("details", { name: "feature", id: `try-${name}`, ontoggle: reveal },
  el("summary", title, el("span.tag", { hidden: true }, "tried")),
  el("p", text), el("div.actions", offers()), el("pre.console", { hidden: true, role: "log", tabIndex: 0 }));

export function drawFeatures() {
  const features = state.rehearsed?.map(rehearsed) ?? Object.entries(FEATURES);
  sync(byId("next"), features.map(([name, feature]) => ({ key: name, from: 0, draw: () => drawFeature(name, feature) })));
  for (const [name, { tried, console }] of features) {
    byId(`try-${name}`).querySelector(".tag").hidden = !(tried && state.audit.some(tried));
    const screen = byId(`try-${name}`).querySelector(".console");
    if (!console || screen.textContent === state[console].text) continue;
    screen.replaceChildren(...withInvitationLinks(state[console].text));
    screen.hidden = false;
    screen.scrollTop = screen.scrollHeight;
    reveal({ target: screen.parentElement });
  }
}
