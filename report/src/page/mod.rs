//! One self-contained page. All that comes from the program is in one JSON value, which the script shows only as text.

use serde_json::json;

use crate::flow::flow;
use crate::{Report, drawing};

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("base.js"),
    include_str!("graph.js"),
    include_str!("memory.js"),
    include_str!("code.js"),
    include_str!("detail.js"),
    include_str!("views.js"),
);

impl Report {
    /// The page, which needs no other file and no network.
    pub fn to_html(&self) -> String {
        let fusions: Vec<_> = self.steps.iter().map(drawing::ops).collect();
        let data = json!({"report": self, "graph": drawing::steps(self, &flow(self)), "fusions": fusions});
        // With no `<`, nothing in it can end the element or start a comment.
        let data = data.to_string().replace('<', "\\u003c");
        // The data goes in last, so that no marker in it is replaced.
        TEMPLATE.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*data*/", &data, 1)
    }
}
