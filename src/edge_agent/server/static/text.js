// Text in any script, in the order in which it is meant to be read.
import { el } from "./page.js";

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
// Words in ASCII that follow one another, without the sentence's punctuation after the last.
const ASCII_RUN = /([!-~]*\w(?:[ -~]*\w)?(?:[!-~]*[)\]}/*`"'>])?)/;
const LONGEST_LINE = 5000; // to look for such words in

/** Marks that reorder text could make a diff read as something that it is not. */
export const inOrder = (text) =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

/** That of most words. The first letter would mislead, since a sentence often opens with a file's name. */
export function direction(text) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  return words.length && 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}

/** One line. Inside a right-to-left one, a name such as `./app.py:12` is kept whole. */
export function line(selector, text, draw = (part) => [part]) {
  const dir = direction(text);
  const parts = dir === "rtl" && text.length < LONGEST_LINE ? text.split(ASCII_RUN) : [text];
  const isolated = (part) => Object.assign(el("bdi", ...draw(part)), { dir: "ltr" });
  return Object.assign(el(selector, ...parts.flatMap((part, at) => (at % 2 ? isolated(part) : draw(part)))), { dir });
}

/** Every line as it was written, with its spaces and its own direction. */
export const prose = (text, draw) => el("div.prose", ...text.split(/(?<=\n)/).map((part) => line("div", part, draw)));
