// Draws the cases that cases.py wrote. All their text is untrusted, so it only ever becomes text
// nodes. Rows are drawn a page at a time, and a case's body when it is first opened.
"use strict";

const PAGE = 100;
const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const abridged = cases.some((item) => item.note || item.votes.some((vote) => vote.note));
const [search, outcome, list, more] = ["search", "outcome", "list", "more"].map(byId);

/** Children that are empty or false are left out. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function text(tag, className, content) {
  return content && element(tag, className, content);
}

function mark(right) {
  if (right === null) return "";
  return right ? element("span", "good", " ✓ right") : element("span", "bad", " ✗ wrong");
}

function drawBar([answer, votes, voters, right]) {
  const bar = element("span", { true: "good", false: "bad" }[right]);
  bar.style.width = `${(100 * votes) / voters}%`;
  return element(
    "li",
    "",
    element("span", "", element("code", "", answer), mark(right)),
    element("span", "bar", bar),
    element("span", "quiet", `${votes} of ${voters}`),
  );
}

function drawReply(reply) {
  const about = element("span", "quiet", ` ${reply.about}`);
  const answer = element("code", "", reply.answer);
  const summary = element("summary", "", answer, mark(reply.right), about);
  const body = text("pre", "", reply.text) || element("p", "quiet", "(an empty reply)");
  return Object.assign(element("details", "reply", summary, body), { open: reply.open });
}

function drawVote(vote) {
  return element(
    "div",
    "vote",
    element("h3", "", vote.title, element("span", "quiet", ` ${vote.facts}`)),
    vote.prompt && element("h4", "", "Prompt"),
    text("pre", "prompt", vote.prompt),
    element("h4", "", "Tally"),
    element("ul", "tally", ...vote.tally.map(drawBar)),
    element("h4", "", "Replies"),
    ...vote.replies.map(drawReply),
    text("p", "warn", vote.note),
  );
}

function drawBody(item) {
  return element(
    "div",
    "body",
    element("code", "quiet", item.id),
    text("p", "warn", item.note),
    ...item.votes.map(drawVote),
    item.message && element("h3", "", "From pytest"),
    text("pre", "message", item.message),
  );
}

function drawCase(item) {
  const summary = element(
    "summary",
    "",
    element("span", `outcome ${item.outcome}`, item.outcome),
    element("code", "name", item.name),
    element("span", "gist quiet", item.gist),
  );
  const row = element("details", "case", summary);
  row.addEventListener("toggle", () => row.append(drawBody(item)), { once: true });
  return row;
}

function searchable(item) {
  item.searchable ??= [
    item.id,
    item.gist,
    item.message,
    ...item.votes.flatMap((vote) => [
      vote.prompt,
      ...vote.tally.map(([answer]) => answer),
      ...vote.replies.map((reply) => reply.text),
    ]),
  ]
    .join("\n")
    .toLowerCase();
  return item.searchable;
}

function matching() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  return cases.filter(
    (item) =>
      (!outcome.value || item.outcome === outcome.value) &&
      words.every((word) => searchable(item).includes(word)),
  );
}

/** Adds the next page of matches, and returns its rows. */
function showMore() {
  const found = matching();
  const rows = found.slice(list.childElementCount, list.childElementCount + PAGE).map(drawCase);
  list.append(...rows);
  more.hidden = list.childElementCount === found.length;
  const [shown, total] = [list.childElementCount, found.length].map((n) => n.toLocaleString("en"));
  const status = found.length ? `Showing ${shown} of ${total}.` : "No case matches.";
  const caveat = abridged && search.value ? " Text that was left out for size is not searched." : "";
  byId("status").textContent = status + caveat;
  return rows;
}

function restart() {
  list.replaceChildren();
  showMore();
}

search.addEventListener("input", restart);
outcome.addEventListener("change", restart);
more.addEventListener("click", () => showMore()[0].firstChild.focus());
byId("cases").hidden = false;
restart();
