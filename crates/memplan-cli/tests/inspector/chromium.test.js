process.env.INSPECTOR_BROWSER = "chromium";
await import("./suite.js");
