
const PAGE_SENTENCES = 50;
let matching = [];

/** Spellings that the scores read alike are found alike. */
function searchable(text) {
  let folded = text.normalize("NFD").toLowerCase();
  for (const [typed, meant] of data.variants) folded = folded.replaceAll(typed, meant);
  return folded.replace(/\p{Cf}/gu, "").replace(/[’‘ʼ]/g, "'").replace(/\s+/g, " ").normalize();
}

function textsOf(sentence) {
  sentence.searchable ??= [sentence.source ?? [], sentence.references, sentence.outputs]
    .flat().map(({ text }) => searchable(text)).join("\n");
  return sentence.searchable;
}

/** The systems that decide the order and the reference's marks. A copy says nothing of those. */
function judgedSystems() {
  if (byId("system").value) return [+byId("system").value];
  const all = [...data.systems.keys()], real = all.filter((at) => !data.systems[at].copy);
  return real.length ? real : all;
}

/** The positions that every one of the lists of marks covers. */
function markedByAll(lists) {
  const covers = (marks, at) => marks.filter((edge) => edge <= at).length % 2 === 1;
  return (at) => lists.length > 0 && lists.every((marks) => covers(marks, at));
}

function row(label, figure, { text, rtl }, lang, kind, lists = []) {
  const letters = Array.from(text), isMarked = markedByAll(lists);
  const edges = [...new Set([0, ...lists.flat(), letters.length])].sort((a, b) => a - b);
  const line = html("p", { lang, dir: rtl ? "rtl" : "ltr" });
  edges.slice(0, -1).forEach((start, at) => {
    const piece = letters.slice(start, edges[at + 1]).join("");
    line.append(isMarked(start) ? html("mark", { class: kind }, piece) : piece);
  });
  return html("div", { class: "row" }, html("span", {}, label), html("span", {}, figure), line);
}

function article({ line, source, references, outputs, bins }) {
  const judged = judgedSystems().map((at) => outputs[at]);
  const labels = bins.map((bin, at) => `${data.breakdowns[at].title.toLowerCase()}: ${bin}`);
  const node = html("article", {}, html("small", {}, [`Line ${line}`, ...labels].join(" · ")));
  if (source) node.append(row("source", "", source, data.sourceLang));
  references.forEach((reference, at) => {
    const missed = judged.filter((output) => output.reference === at).map(({ missing }) => missing);
    node.append(row("reference", "", reference, data.lang, "missing", missed));
  });
  outputs.forEach((output, at) => {
    const { name, copy, seeds } = data.systems[at];
    if (copy && !judged.includes(output)) return;
    const label = swatched(name, seeds > 1 ? `${name} (first seed)` : name);
    node.append(row(label, output.chrf.toFixed(1), output, data.lang, "extra", [output.extra]));
  });
  return node;
}

function showMore() {
  const list = byId("list"), shown = list.childElementCount;
  list.append(...matching.slice(shown, shown + PAGE_SENTENCES).map(article));
  byId("more").hidden = list.childElementCount >= matching.length;
}

function selectSentences() {
  const query = searchable(byId("search").value).trim(), judged = judgedSystems();
  const bin = byId("bin").value && JSON.parse(byId("bin").value);
  const mean = ({ outputs }) => judged.reduce((sum, at) => sum + outputs[at].chrf, 0);
  const rank = {
    worst: mean,
    best: (sentence) => -mean(sentence),
    spread: ({ outputs }) => {
      const scores = outputs.filter((_, at) => !data.systems[at].copy).map(({ chrf }) => chrf);
      return Math.min(...scores, 100) - Math.max(...scores, 0);
    },
    line: ({ line }) => line,
  }[byId("order").value];
  matching = data.sentences
    .filter((sentence) => !bin || sentence.bins[bin.breakdown] === bin.name)
    .filter((sentence) => !query || textsOf(sentence).includes(query))
    .map((sentence) => [rank(sentence), sentence])
    .sort(([a], [b]) => a - b)
    .map(([, sentence]) => sentence);
  byId("found").value = [matching, data.sentences]
    .map(({ length }) => length.toLocaleString("en")).join(" of ");
  byId("list").replaceChildren();
  showMore();
}

data.systems.forEach(({ name }, at) => byId("system").append(new Option(name, at)));
data.breakdowns.forEach(({ title, bins }, breakdown) => {
  const options = bins.map(({ name }) => new Option(name, JSON.stringify({ breakdown, name })));
  byId("bin").append(html("optgroup", { label: title }, ...options));
});
byId("search").addEventListener("input", selectSentences);
for (const id of ["system", "bin", "order"]) byId(id).addEventListener("change", selectSentences);
byId("more").addEventListener("click", showMore);
selectSentences();
