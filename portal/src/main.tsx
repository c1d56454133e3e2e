import "./ui/tokens.css";
import "./ui/base.css";

import { render } from "preact";
import { startLive } from "./api/live";
import { takeToken } from "./api/token";
import { App } from "./app/App";
import { startTheme } from "./ui/theme";

takeToken();
startTheme();
startLive();
render(<App />, document.getElementById("app")!);
