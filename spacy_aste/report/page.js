"use strict";
// The shape of the data is described in summary.py. Users' text only ever becomes text nodes.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const POLARITIES = [
  { css: "pos", sign: "▲", name: "positive" },
  { css: "neg", sign: "▼", name: "negative" },
  { css: "neu", sign: "●", name: "neutral" },
  { css: "neu", sign: "", name: "no polarity" },
];
const NONE = [0, 0, 0, 0];
const FEW_REVIEWS = 10;

const topics = data.topics.map(([kind, label, category, counts, words, forms], id) => (
  { id, kind, label: kind === "unnamed" ? "No aspect named" : label, category, counts, words, forms }
));
const sentences = data.sentences.map(([pieces, triplets, review, group, day]) => ({
  pieces, review, group, day,
  triplets: triplets.map(([id, opinion, polarity, category]) => (
    { topic: topics[id], opinion, polarity, category: category ?? topics[id]?.category }
  )),
}));
const ranked = (list, by) => list.toSorted((a, b) => b.counts[by] - a.counts[by]);
const ofKind = (kind) => ranked(topics.filter((topic) => topic.kind === kind), 0);
const aspects = ofKind("aspect");
const categories = ofKind("category");
const [unnamed] = ofKind("unnamed");
const isCharted = (topic) => topic.id < data.charted;
// Some models give no opinion words, and some no polarity. The page leaves out what needs them.
const hasWords = topics.some((topic) => topic.words.some((words) => words.length));
const hasPolarity = !data.triplets || data.counts.slice(1).some(Boolean);
const byName = new Intl.Collator("en", { numeric: true }).compare;

// Text

const number = new Intl.NumberFormat("en").format;
const percent = (share) => (
  share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0)}%`
);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const textOf = (sentence) => sentence.pieces.map((p) => (Array.isArray(p) ? p[0] : p)).join("");
const wordsOf = (words, limit) => words.slice(0, limit).map(([word]) => word).join(", ");
const joined = (items, separator) => items.flatMap((item) => [separator, item]).slice(1);
const groupName = ({ label }) => (
  label === null ? counted(data.groups.total - data.groups.parts.length + 1, "other") : label || "(blank)"
);

// Building blocks

/** An element, from "tag.class.class", its attributes or listeners, and its children. */
function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element[key] = value;
    else if (value != null) element.setAttribute(key, value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

/** `wrapper`, with the first items in `list` and a button that adds more. */
function paged(wrapper, list, items, step, draw) {
  const more = h("button.plain.more", { type: "button" });
  const grow = () => {
    const added = items.slice(list.children.length, list.children.length + step).map(draw);
    list.append(...added);
    more.textContent = `Show more (${number(items.length - list.children.length)} left)`;
    more.hidden = list.children.length === items.length;
    return added[0];
  };
  more.onclick = () => Object.assign(grow(), { tabIndex: -1 }).focus();
  grow();
  return h("div", null, wrapper, more);
}

/** A table. Each column is [class, heading, cell of a row]; the first names the row. */
function table(name, columns, rows, step) {
  const body = h("tbody");
  const head = h("tr", null, columns.map(([css, title]) => h(`th.${css}`, { scope: "col" }, title)));
  const frame = h("div.scroll", null, h("table", { "aria-label": name }, h("thead", null, head), body));
  return paged(frame, body, rows, step, (row) => h("tr", null, columns.map(([css, , cell], n) => {
    const content = cell(row);
    if (content instanceof HTMLTableCellElement) return content;
    return n ? h(`td.${css}`, null, content) : h("th", { scope: "row" }, content);
  })));
}

const opener = (name, topic, polarity, ...children) => h(name, {
  type: "button", "data-topic": topic.id, onclick: (event) => openTopic(topic, polarity, event.currentTarget),
}, ...children);
const link = (topic, polarity = null) => opener("button.link", topic, polarity, topic.label);
const bar = (css, size) => h(`span.bar.${css}`, { style: `--size:${size}` });
const BALANCE = "▼ Criticise · Praise ▲";

/** Criticism to the left and praise to the right, both out of `most`. */
function balance(pos, neg, most, format) {
  const side = (css, value) => h(`span.${css}`, null, bar(css, value / (most || 1)), format(value));
  const label = `${format(neg)} criticise, ${format(pos)} praise`;
  return h("div.balance", { role: "img", "aria-label": label }, side("neg", neg), side("pos", pos));
}

function topicTable(name, list) {
  const most = list.reduce((n, { counts }) => Math.max(n, counts[1], counts[2]), 0);
  const words = (topic) => POLARITIES.slice(0, 3).map(({ css, sign }, n) => topic.words[n].length > 0
    && h("div", null, h(`span.${css}`, null, sign), ` ${wordsOf(topic.words[n], 3)}`));
  return table(name, [
    ["name", name, (topic) => [link(topic), topic.category && h("small", null, topic.category)]],
    ["number", "Reviews", (topic) => number(topic.counts[0])],
    hasPolarity && ["chart", BALANCE, ({ counts }) => balance(counts[1], counts[2], most, number)],
    hasWords && ["words", "Words used", (topic) => words(topic).filter(Boolean).slice(0, 2)],
  ].filter(Boolean), list, 15);
}

const countsIn = (part, topic) => (topic ? part.topics[topic.id] ?? NONE : part.counts);
const sharesIn = (part, topic) => countsIn(part, topic).slice(1, 3).map((n) => n / (part.reviews || 1));

/** The share of each group's reviews that criticise and praise a topic, or anything. */
function groupTable(topic, ...columns) {
  const most = Math.max(...groups.flatMap((group) => sharesIn(group, topic)));
  return table("Groups", [
    ["name", data.groups.column, groupName],
    ["number", "Reviews", (group) => number(group.reviews)],
    hasPolarity ? ["chart", BALANCE, (group) => balance(...sharesIn(group, topic), most, percent)]
      : ["number", "Named in", (group) => percent(countsIn(group, topic)[0] / (group.reviews || 1))],
    ...columns,
  ], groups, 10);
}

/** One sentence, with the triplets that `wanted` picks highlighted and listed. */
function sentenceItem(sentence, wanted) {
  const { pieces, triplets, review, group, day } = sentence;
  const text = pieces.map((piece) => {
    if (!Array.isArray(piece)) return piece;
    const [asAspect, asOpinion] = piece.slice(1).map((ns) => ns.map((n) => triplets[n]).filter(wanted));
    if (!asAspect.length && !asOpinion.length) return piece[0];
    const bearers = [...asOpinion, ...asAspect.filter(({ opinion }) => hasPolarity && !opinion)];
    const looks = [...new Set(bearers.map(({ polarity }) => POLARITIES[polarity]))];
    const classes = [...asAspect.map(() => "aspect"), ...looks.map(({ css }) => css)];
    const signs = looks.map(({ sign }) => sign).join("");
    return h(`mark.${classes.join(".")}`, { "data-sign": signs || null }, piece[0]);
  });
  const listed = triplets.filter(wanted).map(({ topic, opinion, polarity }) => h("span.triplet", null,
    topic?.kind === "aspect" && [link(topic), opinion ? " → " : " "], opinion && `${opinion} `,
    hasPolarity && h(`span.${POLARITIES[polarity].css}`, null, `(${POLARITIES[polarity].name})`)));
  const about = [review && `id ${review}`, group && `${data.groups.column}: ${group}`, day];
  return h("li", null, h("p.text", { dir: "auto" }, text),
    h("small", null, joined(listed, " · ")), h("small", null, about.filter(Boolean).join(" · ")));
}

function sentenceList(list, wanted) {
  const items = h("ul.sentences");
  return paged(items, items, list, 20, (sentence) => sentenceItem(sentence, wanted));
}

/** Save rows as CSV. An apostrophe keeps a spreadsheet from taking text for a formula. */
function download(name, rows) {
  const cell = (value) => (typeof value === "number" ? value
    : `"${(value ?? "").replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`);
  const csv = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
  h("a", { href, download: name }).click();
}

// One topic

const detail = $("#detail");
const narrow = matchMedia("(max-width: 1099px)");
let openedFrom = null;

const belongsTo = (topic) => (triplet) => (
  topic.kind === "category" ? triplet.category === topic.label : triplet.topic === topic
);

function drawSample(topic, polarity) {
  const belongs = belongsTo(topic);
  const chosen = (triplet) => belongs(triplet) && (polarity === null || triplet.polarity === polarity);
  const sample = data.samples[topic.id].map((n) => sentences[n]).filter((s) => s.triplets.some(chosen));
  const shown = (side) => (polarity === null ? [5, 5, 1][side] : polarity === side ? Infinity : 0);
  const words = topic.words.flatMap((list, side) => list.slice(0, shown(side)).map((w) => [...w, side]));
  const rows = () => sample.flatMap((s) => s.triplets.filter(chosen).map((t) => (
    [s.review, s.group, s.day, t.topic.label, t.opinion, POLARITIES[t.polarity].name, textOf(s).trim()]
  )));
  const header = ["id", data.groups?.column ?? "group", "date", "aspect", "opinion", "polarity", "sentence"];
  const reviews = topic.counts[polarity === null ? 0 : polarity + 1];
  const isMixed = polarity === null && topic.counts.slice(1).filter(Boolean).length > 1;
  return [
    words.length > 0 && h("h3", null, "Words people use"),
    h("ul.chips", null, words.map(([word, n, side]) => h(`li.${POLARITIES[side].css}`, null,
      `${POLARITIES[side].sign} ${word} `, h("small", null, number(n))))),
    data.groups && isCharted(topic)
      && h("details", null, h("summary", null, `Compare by ${data.groups.column}`), groupTable(topic)),
    h("h3", null, "In their words"),
    h("p.hint", null, sample.length || !reviews
      ? `${counted(sample.length, "sentence")} sampled from ${counted(reviews, "review")}`
        + (isMixed && sample.length < reviews ? ", evenly by polarity" : "")
      : "The page had no room left for these sentences."),
    sentenceList(sample, belongs),
    sample.length > 0 && h("button.plain.more", {
      type: "button", onclick: () => download("sentences.csv", [header, ...rows()]),
    }, "Save these sentences"),
  ].filter(Boolean);
}

function drawDetail(topic, polarity) {
  const sample = h("div");
  const choose = (chosen) => {
    tabs.forEach((tab, n) => tab.setAttribute("aria-pressed", n === (chosen ?? -1) + 1));
    sample.replaceChildren(...drawSample(topic, chosen));
  };
  const tabs = (hasPolarity ? [null, 0, 1, 2] : [null]).map((side, n) => {
    const { css, sign, name } = POLARITIES[side] ?? { css: "all", sign: "", name: "reviews" };
    return h("button", { type: "button", onclick: () => choose(side) },
      h(`b.${css}`, null, `${sign} ${number(topic.counts[n])}`), h("small", null, name));
  });
  const about = [
    topic.category,
    `In ${percent(topic.counts[0] / data.reviews)} of reviews`,
    topic.forms.length > 0 && `includes ${topic.forms.join(", ")}`,
    topic === unnamed && "opinions of a pronoun, or of nothing named",
  ];
  detail.replaceChildren(
    h("div.head", null,
      h("div", null, h("h2", { id: "detail-name", tabindex: -1 }, topic.label),
        h("p.hint", null, about.filter(Boolean).join(" · "))),
      h("button.plain.close", { type: "button", onclick: () => detail.close() }, "Close")),
    h("div.tabs", { role: "group", "aria-label": "Polarity" }, tabs), sample);
  detail.scrollTop = 0;
  choose(polarity);
}

function openTopic(topic, polarity, source) {
  if (!detail.contains(source)) {
    openedFrom?.removeAttribute("aria-current");
    openedFrom = source;
    source.setAttribute("aria-current", "true");
  }
  drawDetail(topic, polarity);
  if (narrow.matches && !detail.open) detail.showModal();
  $("#detail-name").focus({ preventScroll: true });
}

/** Beside the charts where there is room; otherwise over them, on request. */
function placeDetail() {
  detail.close();
  detail.toggleAttribute("open", !narrow.matches && topics.length > 0);
}

// The overview

function drawTotals() {
  const share = (n) => percent(n / (data.reviews || 1));
  $("#totals").append(...[
    ["all", number(data.reviews), "reviews"],
    ["all", number(data.aspects), "different aspects"],
    ["pos", `▲ ${share(data.counts[1])}`, "praise something"],
    ["neg", `▼ ${share(data.counts[2])}`, "criticise something"],
  ].slice(0, hasPolarity ? 4 : 2).map(([css, value, name]) => h("div", null, h("dt", null, name), h(`dd.${css}`, null, value))));
  const notes = data.triplets ? data.notes : ["No opinion was found in these reviews.", ...data.notes];
  if (!hasPolarity) notes.unshift("The results have no polarities, so this page counts what is named.");
  $("#notes").append(...notes.map((note) => h("p.note", null, note)));
}

function drawRankings() {
  const most = aspects.reduce((n, { counts }) => Math.max(n, counts[1], counts[2]), 0);
  ["#praised ol", "#criticised ol"].forEach((selector, side) => {
    const top = ranked(aspects.filter(({ counts }) => counts[side + 1]), side + 1).slice(0, 10);
    $(selector).append(...top.map((topic) => h("li", null, opener("button", topic, side,
      h("span.name", null, topic.label), h("small", null, wordsOf(topic.words[side], 3)),
      h("b.number", null, number(topic.counts[side + 1])),
      h(`span.bar.${POLARITIES[side].css}`, { style: `width:${100 * topic.counts[side + 1] / most}%` })))));
    if (!hasWords) $(selector).previousElementSibling.textContent = `Reviews that ${["praise", "criticise"][side]} each aspect`;
    if (!top.length) $(selector).append(h("li.hint", null, "None found"));
  });
}

function drawTime() {
  const { parts, unit } = data.time;
  const topic = topics[$("#time-topic").value];
  const asShare = $("#time-measure").value === "share";
  const format = asShare ? percent : number;
  const values = (part) => (asShare ? sharesIn(part, topic) : countsIn(part, topic).slice(1, 3));
  // Shares of a handful of reviews swing widely: they are faint, and do not set the scale.
  const isFew = (part) => asShare && part.reviews < FEW_REVIEWS;
  const most = Math.max(0, ...parts.filter((part) => !isFew(part)).flatMap(values))
    || Math.max(...parts.flatMap(values)) || 1;
  const faint = parts.some((part) => !isFew(part)) && parts.some((part) => part.reviews && isFew(part));
  const step = Math.ceil(parts.length / 6);
  const columns = parts.map((part, n) => {
    const [pos, neg] = values(part);
    const title = `${part.label}: ${format(pos)} praise, ${format(neg)} criticise, of ${counted(part.reviews, "review")}`;
    return h(`div.period${faint && isFew(part) ? ".few" : ""}`, { title },
      bar("pos", Math.min(pos / most, 1)), bar("neg", Math.min(neg / most, 1)),
      n % step === 0 && h(`span.tick${n % (2 * step) ? ".minor" : ""}`, null, part.label));
  });
  $("#time .hint").textContent = `Praise ▲ and criticism ▼ by ${unit}`
    + (faint ? `. Faint: under ${FEW_REVIEWS} reviews` : "");
  $("#time .body").replaceChildren(
    h("div.timeline", { role: "img", "aria-label": `Praise and criticism by ${unit}. A table follows.` },
      h("div.axis", null, [`▲ ${format(most)}`, "0", `▼ ${format(most)}`].map((s) => h("span", null, s))),
      h("div.plot", null, columns)),
    h("details", null, h("summary", null, "Show as a table"), table("Change over time", [
      ["name", unit[0].toUpperCase() + unit.slice(1), (part) => part.label],
      ["number", "Reviews", (part) => number(part.reviews)],
      ["number", "▲ Praise", (part) => format(values(part)[0])],
      ["number", "▼ Criticise", (part) => format(values(part)[1])],
    ], parts, parts.length)));
}

function setUpTime() {
  const options = (label, list) => h("optgroup", { label },
    list.filter(isCharted).map((topic) => h("option", { value: topic.id }, topic.label)));
  $("#time-topic").append(h("option", { value: "" }, "All opinions"),
    ...[options("Categories", categories), options("Aspects", aspects)].filter((o) => o.children.length));
  $("#time").hidden = false;
  $("#time").onchange = drawTime;
  drawTime();
}

function drawGroups() {
  const top = (side) => (group) => joined(group.top[side].map(([id]) => link(topics[id], side)), ", ");
  const cell = (topic) => (group) => {
    const [reviews, pos, neg] = countsIn(group, topic);
    if (!reviews) return "–";
    if (!hasPolarity) return number(reviews);
    const lean = (pos - neg) / (pos + neg + 2);
    const fill = `color-mix(in srgb, var(--${lean > 0 ? "pos" : "neg"}-bar) ${45 * Math.abs(lean)}%, var(--page))`;
    return h("td", { style: `background:${fill}` }, `▲${number(pos)} ▼${number(neg)}`);
  };
  const compared = [...categories.slice(0, 4), ...aspects].slice(0, 7);
  $("#groups h2").textContent = `Compared by ${data.groups.column}`;
  const sides = [["words", "▲ Most praised", top(0)], ["words", "▼ Most criticised", top(1)]];
  $("#groups .body").append(groupTable(null, ...(hasPolarity ? sides : [])));
  if (!hasPolarity) {
    const [shares, matrix] = document.querySelectorAll("#groups > .hint");
    shares.textContent = "Share of each group's reviews in which anything was found";
    matrix.textContent = "Reviews in the group that name each aspect";
  }
  $("#groups .matrix").append(table("Aspects by group", [
    ["name", data.groups.column, groupName], ...compared.map((topic) => ["cell", link(topic), cell(topic)]),
  ], groups, 10));
  $("#groups").hidden = false;
}

// The list of aspects, and the search

function drawList() {
  const query = $("#search").value.trim().toLowerCase();
  const has = (text) => text.toLowerCase().includes(query);
  const isNamed = (topic) => [topic.label, topic.category, ...topic.forms].some(has);
  const isWorded = (topic) => topic.words.some((words) => words.some(([word]) => has(word)));
  const all = ranked(aspects, +$("#order").value);
  const listed = query ? [...all.filter(isNamed), ...all.filter((t) => !isNamed(t) && isWorded(t))] : all;
  const matches = query ? sentences.filter((sentence) => has(textOf(sentence))) : [];
  $("#overview").hidden = Boolean(query);
  $("#found").textContent = query
    && `Found ${counted(listed.length, "aspect")} and ${counted(matches.length, "sentence")}`;
  $("#aspects").hidden = !listed.length && Boolean(query || !unnamed);
  $("#aspects h2").textContent = query ? "Aspects" : "All aspects";
  $("#aspects .hint").replaceChildren(...(unnamed && !query
    ? [link(unnamed), `: ${counted(unnamed.counts[0], "review")} with opinions such as “Love it”`] : []));
  $("#aspects .body").replaceChildren(topicTable("Aspect", listed));
  $("#matches").hidden = !matches.length;
  $("#matches .body").replaceChildren(sentenceList(matches, () => true));
}

function downloadAspects() {
  const sides = POLARITIES.slice(0, 3).map(({ name }) => name);
  download("aspects.csv", [
    ["aspect", "category", "reviews", ...sides, ...sides.map((side) => `${side} words`)],
    ...aspects.map((t) => [t.label, t.category, ...t.counts, ...t.words.map((words) => wordsOf(words))]),
  ]);
}

// Groups come largest first, which suits products; ratings read better in their own order.
const groups = data.groups?.parts ?? [];
if (groups.length <= 12 && groups.every(({ label }) => !Number.isNaN(+label))) {
  groups.sort((a, b) => byName(b.label, a.label));
}

drawTotals();
if (hasPolarity) drawRankings();
else $(".pair").remove();
if (categories.length) {
  $("#categories .body").append(topicTable("Category", categories));
  $("#categories").hidden = false;
}
if (data.time && hasPolarity) setUpTime();
if (groups.length) drawGroups();
drawList();
if (topics.length) drawDetail(aspects[0] ?? topics[0], null);
placeDetail();

narrow.onchange = placeDetail;
$("#search").oninput = drawList;
$("#order").onchange = drawList;
$("#download").onclick = downloadAspects;
detail.onkeydown = (event) => event.key === "Escape" && openedFrom?.focus();
