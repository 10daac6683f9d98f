// The list of attempts, its filters and the search.

const PAGE_ROWS = 25;
const STREAMS = { run_stdout: "stdout of run", run_stderr: "stderr of run", stdout: "stdout", stderr: "stderr" };
const list = { all: [], found: [], task: null, cause: null, search: 0 };

function showAttempts(attempts) {
  list.all = attempts;
  return filterAttempts();
}

// Show only these attempts, and go to them.
async function narrow({ task = null, cause = null, verdict = "" }) {
  Object.assign(list, { task, cause });
  $("verdict").value = verdict;
  $("search").value = "";
  await filterAttempts();
  $("attempts-section").scrollIntoView();
  $("attempts").querySelector("summary")?.focus({ preventScroll: true });
}

function hasVerdict(attempt, wanted) {
  if (wanted === "starved") return attempt.starved;
  if (wanted === "unpassed") return attempt.verdict !== "passed";
  return !wanted || attempt.verdict === wanted;
}

function mentions(attempt, pattern) {
  const { message, stdout, stderr, run_stdout, run_stderr } = textOf(attempt);
  const { reason, sign } = run.causes[attempt.cause] ?? {};
  const texts = [attemptName(attempt), reason, reason && inWords(reason), sign, message,
    stdout, stderr, run_stdout, run_stderr];
  return texts.some((text) => text && pattern.test(text));
}

// It pauses now and then so that typing goes on, and gives null once a later search has begun.
async function search(attempts, words) {
  const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const mine = list.search;
  const found = [];
  fill($("found"), "Searching…");
  for (const [index, attempt] of attempts.entries()) {
    if (index % 10000 === 9999) await new Promise((resume) => setTimeout(resume));
    if (list.search !== mine) return null;
    if (mentions(attempt, pattern)) found.push(attempt);
  }
  return found;
}

async function filterAttempts() {
  const words = $("search").value.trim();
  const verdict = $("verdict").value;
  const mine = ++list.search;
  let found = list.all.filter((attempt) => hasVerdict(attempt, verdict) &&
    (list.task === null || attempt.task === list.task) && (list.cause === null || attempt.cause === list.cause));

  if (words) found = await search(found, words);
  if (list.search !== mine) return;
  if ($("order").value === "slowest") found.sort((a, b) => b.total - a.total);
  list.found = found;
  fill($("found"), `${count(found.length)} of ${count(list.all.length)}`);
  fill($("chips"), list.task !== null && chip("task", chosen.tasks[list.task][0]),
    list.cause !== null && chip("cause", causeName(list.cause)));
  fill($("attempts"), !found.length && el("p.plain.quiet", "No attempt matches."));
  showMore();
}

function chip(filter, text) {
  const remove = () => {
    list[filter] = null;
    $("search").focus();
    filterAttempts();
  };
  return Object.assign(button(".chip.clip", remove, `✕ ${text}`), { title: "Remove this filter" });
}

function showMore() {
  const shown = $("attempts").querySelectorAll(".attempt").length;
  const rows = list.found.slice(shown, shown + PAGE_ROWS).map(attemptRow);
  $("attempts").append(...rows);
  $("more").hidden = shown + rows.length === list.found.length;
  return rows;
}

function attemptRow(attempt) {
  const cause = [attempt.cause >= 0 && causeName(attempt.cause), attempt.starved && "(starved)"];
  const row = el("details.attempt", el("summary",
    el(`span.key.${attempt.verdict}`, LABELS[attempt.verdict]),
    el("span.clip.mono", attemptName(attempt)),
    el("span.clip.quiet", cause.filter(Boolean).join(" ")),
    el("span.number.quiet", duration(attempt.total))));
  row.addEventListener("toggle", () => row.append(attemptBody(attempt)), { once: true });
  return row;
}

function tokensInWords({ input, cached, output }) {
  return `tokens: ${count(input)} input, ${count(cached)} cached, ${count(output)} output`;
}

function attemptBody(attempt) {
  const text = textOf(attempt);
  const { cases, agent } = text;
  const facts = [
    text.phase && `in ${text.phase}`,
    "exit_code" in text && `exit code ${text.exit_code}`,
    text.signal && `signal ${text.signal}`,
    "reward" in text && `reward ${text.reward}`,
    cases && `${cases.passed} of ${plural(cases.total, "case")} passed`,
    cases?.first_failed != null && `case ${cases.first_failed} failed first`,
    agent && `the agent had ${plural(agent.iterations, "iteration")}`,
    agent?.tokens && tokensInWords(agent.tokens),
    agent?.diff && `diff in ${agent.diff}`,
    text.tries && `${text.tries} tries`,
    text.files && `collected in ${text.files}`,
    text.kept && `kept: sandloop kept enter ${text.kept}`,
  ];
  const times = attempt.ms.map((ms, phase) => ms > 0 && `${run.phases[phase]} ${duration(ms)}`);
  const streams = Object.keys(STREAMS).filter((name) => text[name]);
  return el("div",
    text.message && el("p", text.message),
    [facts, times].map((parts) => el("p.quiet", parts.filter(Boolean).join(" · "))),
    streams.flatMap((name) => [el("h3", STREAMS[name]), Object.assign(el("pre", text[name]), { tabIndex: 0 })]),
    !streams.length && el("h3", "No output"));
}

$("search").oninput = $("verdict").onchange = $("order").onchange = filterAttempts;
$("more").onclick = () => showMore()[0].firstChild.focus();
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === $("search")) return;
  event.preventDefault();
  $("search").focus();
});
