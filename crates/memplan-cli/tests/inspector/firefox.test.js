process.env.INSPECTOR_BROWSER = "firefox";
await import("./suite.js");
