// Starting Chromium, and making the files that it opens.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const tools = process.env.BROWSER_TOOLS;
const { chromium } = createRequire(join(tools, "index.js"))("playwright-core");

export const output = join(tools, "output");
mkdirSync(output, { recursive: true });

export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });

// Saves a capture's bytes, has the library convert them, and returns the path of the result.
export function convert(bytes, name) {
  const [capture, result] = [join(output, `${name}.gpuprof`), join(output, name)];
  writeFileSync(capture, bytes);
  execFileSync(process.env.CONVERT, [capture, result], { stdio: "pipe" });
  return result;
}

// Opens a report offline. `problems` collects its errors, dialogs and attempts to fetch anything.
export async function openReport(browser, path, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, offline: true, ...options });
  const url = pathToFileURL(resolve(path)).href;
  const problems = [];
  page.on("pageerror", error => problems.push(error.stack));
  page.on("console", message => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", dialog => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", request => request.url() === url || problems.push(`request: ${request.url()}`));
  await page.goto(url);
  if (!(await page.locator("html[data-ready]").count())) throw new Error(`${path} did not start: ${problems}`);
  await painted(page);
  return { page, problems };
}

export const painted = page =>
  page.evaluate(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))));
