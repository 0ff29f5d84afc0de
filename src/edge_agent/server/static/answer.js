// An answer, with every character of its text. Code and bold type are styled, but their marks stay: in an answer
// about code, nobody can tell `2**10 + 3**4` from Markdown. Only a closed fence and a regular table are redrawn.
import { button, el } from "./page.js";
import { direction, line, prose } from "./text.js";

const BLOCK = /^ {0,3}(?<fence>`{3,})(?<language>[^`\n]*)\n(?<code>[^]*?)^ {0,3}\k<fence>`* *$\n?|(?<table>(?:^\|.*\| *$\n?){3,})/gm;
const INLINE = /(`[^`\n]+`|(?<![\w*/])\*\*(?=[\p{L}\p{N}`])[^*\n]+(?<![\s,(/])\*\*(?![\w*/])|https?:\/\/[^\s<>"'`()[\]]*[\w/])/u;
const CELL_EDGE = /(?<!\\)\|/;

function inline(text) {
  const mark = (signs) => el("span.mark", signs);
  return text.split(INLINE).map((part, at) => {
    if (at % 2 === 0) return part;
    if (part[0] === "`") return Object.assign(el("code", mark("`"), part.slice(1, -1), mark("`")), { dir: "ltr" });
    if (part[0] === "*") return el("span", mark("**"), el("strong", ...inline(part.slice(2, -2))), mark("**"));
    return Object.assign(el("a", part), { href: part, target: "_blank", rel: "noopener noreferrer" });
  });
}

function table(text) {
  const [head, rule, ...rows] = text.trim().split("\n").map((row) => row.trim().slice(1, -1).split(CELL_EDGE));
  const isRegular = rule.every((cell) => /^ *:?-+:? *$/.test(cell)) && [rule, ...rows].every((row) => row.length === head.length);
  if (!isRegular) return null;
  const row = (tag, cells) => el("tr", ...cells.map((cell) => line(tag, cell.trim(), inline)));
  const drawn = el("table", row("th", head), ...rows.map((cells) => row("td", cells)));
  return Object.assign(el("div.scrolls", drawn), { tabIndex: 0, dir: direction(text) });
}

export function answer(text) {
  const box = el("div.answer");
  let from = 0;
  const upTo = (end) => text.slice(from, end).trim() && box.append(prose(text.slice(from, end).replace(/^\n+/, "").trimEnd(), inline));
  for (const { 0: whole, index, groups } of text.matchAll(BLOCK)) {
    const caption = groups.language && el("figcaption", groups.language);
    const block = groups.table ? table(whole) : el("figure.code", caption, el("pre", groups.code));
    if (!block) continue;
    upTo(index);
    box.append(block);
    from = index + whole.length;
  }
  upTo(text.length);
  return box;
}

/** It copies the text as it came. `navigator.clipboard` would not do: a board on the network has no HTTPS. */
export function copyButton(text) {
  const copy = button("button.quiet.copy", "Copy", () => {
    const give = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    getSelection().selectAllChildren(copy); // Safari copies only when something is selected
    addEventListener("copy", give);
    copy.textContent = document.execCommand("copy") ? "Copied" : "The browser refused to copy";
    removeEventListener("copy", give);
    getSelection().empty();
  });
  copy.onblur = () => (copy.textContent = "Copy");
  return copy;
}
