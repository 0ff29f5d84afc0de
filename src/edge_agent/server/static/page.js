// What every page shares: building elements, and the theme.

export const byId = (id) => document.getElementById(id);

/** `el("p.hint", "text", child)`. Strings become text nodes, never markup. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

export const link = (href, ...children) => Object.assign(el("a", ...children), { href });
export const button = (selector, text, onclick) => Object.assign(el(selector, text), { type: "button", onclick });

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (localStorage.theme ? localStorage.theme === "dark" : prefersDark.matches);

function showTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  byId("theme").textContent = isDark() ? "Light" : "Dark";
}

byId("theme").onclick = () => {
  localStorage.theme = isDark() ? "light" : "dark";
  showTheme();
};
prefersDark.onchange = showTheme;
showTheme();
