// The running total of a line editor, and the availability for a new date. The form works without it.
"use strict";

{
  const output = document.getElementById("editor-total");
  const { currency, template } = output.dataset;
  const language = document.documentElement.lang;
  const moneyFormat = new Intl.NumberFormat(language, {
    style: "currency", currency, currencyDisplay: language === "en" ? "code" : "symbol",
  });

  // Put the currency last, as the server does.
  const formatMoney = (amount) => {
    const { number, name } = Object.groupBy(
      moneyFormat.formatToParts(amount).filter((part) => part.type !== "literal"),
      (part) => (part.type === "currency" ? "name" : "number"),
    );
    return `${number.map((part) => part.value).join("")}\u00a0${name[0].value}`;
  };

  const updateTotal = () => {
    let lineCount = 0;
    let total = 0;
    for (const row of output.form.querySelectorAll("[data-price]")) {
      const quantity = Number(row.querySelector(".quantity").value.replace(",", "."));
      if (!(quantity > 0)) continue;
      const packQuantity = parseFloat(row.querySelector("select")?.value) || 1;
      lineCount += 1;
      total += quantity * packQuantity * Number(row.dataset.price);
    }
    output.value = template.replace("{count}", lineCount).replace("{total}", () => formatMoney(total));
  };

  output.form.addEventListener("input", updateTotal);
  output.form.elements.delivery_date?.addEventListener("change", () => {
    output.form.requestSubmit(document.getElementById("preview"));
  });
  updateTotal();
}
