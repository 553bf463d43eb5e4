// Sends each <form data-upload> in the background, with progress, and shows refusals where they happened.
(() => {
  let activeUploads = 0;
  let destination = null;

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  function report(form, ...children) {
    form.querySelector("[data-report]")?.remove();
    const box = element("div", {}, ...children);
    box.dataset.report = "";
    form.append(box);
  }

  function errorFor(status) {
    if (status === 0) return "The server could not be reached. Check your connection and try again.";
    if (status === 413) return "The server refused a request this large.";
    if (status === 403) return "You may not attach evidence here, or your session has ended. Reload the page.";
    if (status >= 500) return `The server failed (error ${status}). Try again.`;
    return "This page is out of date, or you are signed out. Reload it and try again.";
  }

  function post(form, body, onProgress) {
    return new Promise((resolve) => {
      const request = new XMLHttpRequest(); // fetch reports no upload progress
      request.open("POST", form.getAttribute("action"));
      request.setRequestHeader("Accept", "application/json");
      request.responseType = "json";
      request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
      request.onloadend = () => {
        const seen = request.getResponseHeader("Readygate-Seen"); // what the next batch starts from
        if (seen) body.set("seen", seen);
        resolve(request.response?.errors ? request.response : { errors: [errorFor(request.status)] });
      };
      request.send(body);
    });
  }

  // As few requests as possible, none larger than one file may be, so that no proxy or server limit is met.
  function batches(files, maxBytes) {
    const all = [];
    for (const file of files) {
      const last = all.at(-1);
      if (last && last.length < 50 && size(last) + file.size <= maxBytes) last.push(file);
      else all.push([file]);
    }
    return all;
  }

  const size = (files) => files.reduce((sum, file) => sum + file.size, 0);

  async function send(form, submitter) {
    if (form.ariaBusy) return;
    const input = form.querySelector("input[type=file]");
    const chosen = [...(input?.files ?? [])];
    const maxBytes = Number(form.dataset.mostBytes ?? Infinity);
    const files = chosen.filter((file) => file.size <= maxBytes);
    const errors = chosen.filter((file) => !files.includes(file)).map((file) => `${file.name}: ${form.dataset.tooLarge}`);
    const body = new FormData(form, submitter);
    const bar = element("progress", { ariaLabel: "Upload progress" });
    const status = element("p", { className: "saved", role: "status" }, "Saving…");
    report(form, bar, status);
    form.ariaBusy = "true";
    if (input) input.disabled = true;
    activeUploads += 1;

    let next = null;
    let sent = 0;
    for (const batch of input ? batches(files, maxBytes) : [[]]) {
      if (input) body.delete(input.name);
      for (const file of batch) body.append(input.name, file);
      const response = await post(form, body, (part) => {
        if (!size(files)) return;
        bar.value = (sent + part * size(batch)) / size(files);
        status.textContent = part < 1 ? `Uploading, ${Math.floor(bar.value * 100)}%` : "Reading…";
      });
      sent += size(batch);
      errors.push(...response.errors);
      next = response.next ?? next;
    }

    activeUploads -= 1;
    form.ariaBusy = null;
    if (input) Object.assign(input, { disabled: false, value: "" }); // so that the same file can be chosen again
    if (errors.length && !(next && chosen.length > errors.length)) return showErrors(form, errors);
    // Some files were kept, so the page is out of date. The refusals are shown on the fresh one.
    if (errors.length) sessionStorage.refusals = JSON.stringify([...errors, "The other files were kept."]);
    report(form, element("p", { className: "saved", role: "status" }, "Saved."));
    destination = next;
    await leave();
  }

  function showErrors(form, errors) {
    const banner = element("div", { className: "banner error", role: "alert", tabIndex: -1 });
    banner.append(...errors.map((error) => element("p", { className: "saved bad" }, error)));
    report(form, banner);
    banner.focus();
  }

  // Leaving would cut off another form's upload, so the last one to finish does it.
  async function leave() {
    await window.pendingSaves?.();
    if (activeUploads) return;
    const to = new URL(destination, location.href);
    const samePage = to.pathname === location.pathname && to.search === location.search;
    if (!samePage) return location.assign(to);
    history.replaceState(null, "", to);
    location.reload();
  }

  if (sessionStorage.refusals) {
    const top = element("div", {});
    document.querySelector("main").prepend(top);
    showErrors(top, JSON.parse(sessionStorage.refusals));
    delete sessionStorage.refusals;
  }

  // Capturing puts this ahead of page.js, whose double-click guard would swallow a quick second try.
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-upload]")) return;
    event.preventDefault();
    send(event.target, event.submitter);
  }, true);

  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-upload] input[type=file]") && target.files.length) send(target.form);
  });

  // The file input covers its zone, so the browser itself takes the drop.
  for (const type of ["dragenter", "dragleave", "drop"]) {
    document.addEventListener(type, ({ target }) => target.closest?.(".drop")?.classList.toggle("over", type === "dragenter"));
  }

  // Polls the progress of files that the worker is reading. When one is done, reloads unless that would lose input.
  let hasTyped = false;
  document.addEventListener("input", ({ target }) => (hasTyped ||= target.type !== "file"));

  async function pollProgress() {
    const bars = [...document.querySelectorAll("progress[data-arrival]")];
    if (!bars.length) return;
    const percents = await fetch(bars[0].dataset.progress).then((response) => response.json()).catch(() => null);
    for (const bar of percents ? bars : []) {
      const percent = percents[bar.dataset.arrival];
      const status = bar.nextElementSibling;
      if (percent === undefined) {
        bar.remove();
        status.replaceChildren("Finished. ", element("a", { href: "" }, "Show it"));
        if (!hasTyped && !activeUploads) return location.reload();
      } else if (percent) {
        bar.value = percent;
        status.textContent = `Reading, ${percent}%. You can leave this page.`;
      }
    }
    setTimeout(pollProgress, 1000);
  }
  pollProgress();

  window.addEventListener("beforeunload", (event) => {
    if (activeUploads) event.preventDefault();
  });
})();
