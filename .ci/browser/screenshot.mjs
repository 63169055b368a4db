import { parseArgs } from "node:util";
import { launch, openReport } from "./browser.mjs";

const USAGE = `usage: screenshot REPORT.html PICTURE.png [options]
  --dark            use the dark theme
  --address '#...'  show what the report shows at this address
  --width PIXELS    default 1360
  --height PIXELS   default: the whole page
  --scale FACTOR    default 1; 2 for a dense screen`;

const text = { type: "string" };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { dark: { type: "boolean" }, address: text, width: text, height: text, scale: text },
});
if (positionals.length !== 2) {
  console.error(USAGE);
  process.exit(2);
}

const browser = await launch();
try {
  const width = Number(values.width ?? 1360);
  const { page, problems } = await openReport(browser, positionals[0], {
    viewport: { width, height: Number(values.height ?? 900) },
    deviceScaleFactor: Number(values.scale ?? 1),
    colorScheme: values.dark ? "dark" : "light",
    hash: values.address,
  });
  await page.evaluate(() => scrollTo(0, 0));
  await page.screenshot({ path: positionals[1], fullPage: !values.height });
  if (problems.length) throw new Error(problems.join("\n"));
} finally {
  await browser.close();
}
