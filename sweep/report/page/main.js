// The score, the variants and the causes, and the page's start.

const FIRST_CAUSES = 10;

function range({ value, low, high }) {
  return el("div.range",
    low !== null && styled(el("i"), { left: percent(low), width: percent(high - low) }),
    styled(el("u"), { left: percent(value) }));
}

function intervalText({ low, high }) {
  return low === null ? "no interval" : `${percent(low)} to ${percent(high)}`;
}

function scoreCard(score) {
  const title = el("span.quiet", `pass@${score.k}`);
  if (score.left_out) return el("div.card.score", title, el("b.quiet", "–"), el("p.quiet", score.left_out));
  return el("div.card.score", title, el("b", percent(score.value)), range(score),
    el("p.quiet", score.low !== null && "95% interval: ", intervalText(score)));
}

function showScore(variant) {
  const { scores, mean_reward: reward } = variant;
  const tile = (kind, number, text) =>
    Object.assign(button(`.${kind}`, () => narrow({ verdict: kind }), el("b", count(number)), el("span.key", text)),
      { disabled: kind === "absent" || number === 0 });
  const share = (kind, number) => number > 0 && styled(el(`i.${kind}`), { flexGrow: number });
  const waiting = variant.planned - variant.finished;

  fill($("variant-name"), variant.name);
  fill($("scores"), scores.map(scoreCard), run.has_rewards && reward !== null &&
    el("div.card.score", el("span.quiet", "mean reward"), el("b", reward.toFixed(3)), el("p.quiet", "over the tasks")));
  fill($("shares"), STACK.map((verdict) => share(verdict, variant[verdict])), share("absent", waiting));
  fill($("counts"),
    tile("passed", variant.passed, "passed"),
    tile("failed", variant.failed, "failed"),
    tile("timeout", variant.timeout, "timed out"),
    variant.starved > 0 && tile("starved", variant.starved, "of those starved"),
    tile("error", variant.error, "errors, not scored"),
    waiting > 0 && tile("absent", waiting, "not run"),
    tile("absent", variant.missing, "missing tasks"));
}

function showVariants() {
  const titles = ["variant", `pass@${chosen.scores[0].k}`, "", "95% interval", "timed out", "errors", "missing"];
  const row = (variant) => {
    const [score] = variant.scores;
    variant.button = button("", () => choose(variant), variant.name);
    const cells = score.left_out ? ["–", "", ""] : [percent(score.value), range(score), intervalText(score)];
    const counts = [variant.timeout, variant.error, variant.missing].map(count);
    return el("tr", [variant.button, ...cells, ...counts].map((cell) => el("td", cell)));
  };
  $("variants-section").hidden = false;
  fill($("variants"), el("tr", titles.map((title) => el("th", title))), variants.map(row));
}

function showCauses(attempts, most) {
  const groups = run.causes.map((cause, index) => ({ ...cause, index, size: 0, tasks: new Set() }));
  for (const { cause, task } of attempts) {
    if (cause < 0) continue;
    groups[cause].size++;
    groups[cause].tasks.add(task);
  }
  const sorted = groups.filter((group) => group.size).sort((a, b) => b.size - a.size);
  const row = ({ verdict, reason, sign, index, size, tasks }) =>
    button(`.cause.${verdict}`, () => narrow({ cause: index }),
      el("span.key", LABELS[verdict]),
      el("span.clip", el("span.mono", causeName(index)), sign && el("small", inWords(reason))),
      el("span.number.quiet", plural(tasks.size, "task")),
      styled(el("span.bar"), { width: percent(size / sorted[0].size) }),
      el("b.number", count(size)));
  const showAll = () => {
    showCauses(attempts, Infinity);
    $("causes").children[most].focus();
  };

  $("causes-section").hidden = !sorted.length;
  fill($("causes"), sorted.slice(0, most).map(row),
    sorted.length > most && button(".plain", showAll, `Show all ${count(sorted.length)} causes`));
}

function showPlots() {
  showPhases(chosen.attempts);
  showThroughput(chosen.attempts);
}

function choose(variant) {
  if (list.task !== null) { // variants may have different tasks
    const same = variant.tasks.findIndex(([id]) => id === chosen.tasks[list.task][0]);
    list.task = same < 0 ? null : same;
  }
  chosen = variant;
  for (const each of variants) each.button?.setAttribute("aria-pressed", each === variant);
  showScore(variant);
  showCauses(variant.attempts, FIRST_CAUSES);
  showAttempts(variant.attempts);
  showGrid(variant.attempts);
  showPlots();
}

function showHeader() {
  const { name, started, provider, sandloop } = run.manifest;
  const attempts = variants.reduce((sum, variant) => sum + variant.finished, 0);
  const parts = [
    `${plural(attempts, "attempt")} on ${plural(chosen.tasks.length, "task")}`,
    run.folders > 1 && `${run.folders} shards`,
    provider?.name,
    started?.replace("T", " ").replace("Z", " UTC"),
    `sandloop ${sandloop}`,
  ];
  document.title = `${visible(name)} · sandloop`;
  fill($("name"), name);
  fill($("byline"), parts.filter(Boolean).join(" · "));
  fill($("notes"), run.notes.map((note) => el("p.note", note)));
  $("job-section").ontoggle = () => fill($("job"), JSON.stringify(run.manifest, null, 2));
}

showHeader();
if (chosen.name !== null) showVariants();
choose(chosen);
matchMedia("(prefers-color-scheme: dark)").onchange = drawGrid;
addEventListener("resize", () => {
  drawGrid();
  showPlots();
});
