// Starting Chromium, and making the files that it opens.

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { extname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const tools = process.env.BROWSER_TOOLS;
const { chromium } = createRequire(join(tools, "index.js"))("playwright-core");

export const output = join(tools, "output");
mkdirSync(output, { recursive: true });

export const launch = (args = ["--disable-gpu"]) =>
  chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: [...args, "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });

// Saves a capture's bytes, has the command convert them, and returns the path of the result.
export function convert(bytes, name) {
  const [capture, result] = [join(output, `${name}.gpuprof`), join(output, name)];
  writeFileSync(capture, bytes);
  execFileSync(process.env.COMMAND, ["report", capture, "-o", result], { stdio: "pipe" });
  return result;
}

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };

// Serves a folder on loopback, to pages that may reach nothing else.
export async function serve(folder) {
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://page");
    const path = join(folder, pathname === "/" ? "index.html" : pathname);
    try {
      const body = readFileSync(path);
      // Left alone, Perfetto's UI would also call its makers' hosts and look for a local trace processor.
      const policy = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:";
      const type = TYPES[extname(path)] ?? "application/octet-stream";
      response.writeHead(200, { "content-type": type, "content-security-policy": policy }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise(listening => server.listen(0, "127.0.0.1", listening));
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

// Opens a report offline. `problems` collects its errors, dialogs and attempts to fetch anything.
export async function openReport(browser, path, { hash = "", ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, offline: true, ...options });
  const url = pathToFileURL(resolve(path)).href;
  const problems = [];
  page.on("pageerror", error => problems.push(error.stack));
  page.on("console", message => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", dialog => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", request => request.url() === url || problems.push(`request: ${request.url()}`));
  await page.goto(url + hash);
  if (!(await page.locator("html[data-ready]").count())) throw new Error(`${path} did not start: ${problems}`);
  await painted(page);
  return { page, problems };
}

// Opens a trace as a user would, in the Perfetto that is served at `origin`.
export async function openTrace(browser, origin, path, timeout = 90_000) {
  const page = await browser.newPage({ viewport: { width: 1500, height: 900 }, serviceWorkers: "block" });
  page.setDefaultTimeout(timeout);
  await page.route(url => url.origin !== origin, route => route.abort());
  await page.goto(origin);
  await page.waitForSelector("input.trace_file", { state: "attached" });
  await page.evaluate(() => performance.mark("chosen"));
  await page.setInputFiles("input.trace_file", path);
  await page.waitForFunction(() => window.app?.trace?.engine);
  return page;
}

export const painted = page =>
  page.evaluate(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))));
