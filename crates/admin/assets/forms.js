// Adds to each form what only the browser knows. No module, so that it runs before a form can be sent.

addEventListener("formdata", (event) => {
  const { formData } = /** @type {FormDataEvent} */ (event);
  formData.set("trunkline-secret", localStorage.getItem("trunkline-secret") ?? "none");
  // The fragment names a page of the console.
  const next = formData.get("next");
  if (next === "/console") formData.set("next", next + location.hash);
});
