import { parseArgs } from "node:util";
import { launch, openReport, painted } from "./browser.mjs";

const USAGE = `usage: screenshot REPORT.html PICTURE.png [options]
  --dark            use the dark theme
  --select NAME     select the first span whose name contains NAME
  --nth N           select the Nth such span instead
  --range FROM,TO   show these milliseconds of the timeline
  --width PIXELS    default 1360
  --height PIXELS   default: the whole page
  --scale FACTOR    default 1; 2 for a dense screen`;

const text = { type: "string" };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { dark: { type: "boolean" }, select: text, nth: text, range: text, width: text, height: text, scale: text },
});
if (positionals.length !== 2) {
  console.error(USAGE);
  process.exit(2);
}

const browser = await launch();
try {
  const width = Number(values.width ?? 1360);
  const { page, problems } = await openReport(browser, positionals[0], {
    viewport: { width, height: 900 },
    deviceScaleFactor: Number(values.scale ?? 1),
    colorScheme: values.dark ? "dark" : "light",
  });
  if (values.select) {
    await page.fill("#search", values.select);
    if (await page.isDisabled("#next")) throw new Error(`no name contains ${values.select}`);
    await page.evaluate(nth => {
      while (nth--) stepThroughHits(1);
    }, Number(values.nth ?? 1));
    await page.fill("#search", "");
    await page.locator("#search").blur();
  }
  if (values.range) {
    await page.evaluate(([from, to]) => show(from * 1e6, (to - from) * 1e6), values.range.split(",").map(Number));
  }
  await painted(page);
  const clip = values.height ? { x: 0, y: 0, width, height: Number(values.height) } : undefined;
  await page.screenshot({ path: positionals[1], fullPage: true, clip });
  if (problems.length) throw new Error(problems.join("\n"));
} finally {
  await browser.close();
}
