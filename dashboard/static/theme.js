// Applies the chosen theme before the first paint. Without a choice, the system decides.
{
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("rebound-theme") ?? "";

  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem("rebound-theme", root.dataset.theme);
  });
}
