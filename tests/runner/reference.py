"""The config reference, from the schema. `python -m tests.runner.reference` rewrites the page."""

import json
import re
from pathlib import Path

from bayesind.runner.config.study import Study
from bayesind.runner.jobs import JOBS, job_type

PAGE = Path(__file__).parents[2] / "docs" / "configs.md"
SECTION = re.compile(r"(?<=<!-- reference -->\n).*(?=<!-- end -->)", re.DOTALL)
WORDS = {"string": "text", "boolean": "true or false", "object": "table"}


def reference():
    roots = {"Every config": Study} | {f'`model = "{name}"`': job_type(name) for name in JOBS}
    sections, seen = [], set()
    for heading, root in roots.items():
        schema = root.model_json_schema()
        tables = schema.get("$defs", {})
        sections.append(section(f"### {heading}", schema, tables))
        for name in sorted(tables.keys() - seen, key=lambda name: title(name, tables)):
            if "properties" in tables[name]:
                sections.append(section(f"#### {title(name, tables)}", tables[name], tables))
        seen |= tables.keys()
    return "\n".join(sections)


def section(heading, schema, tables):
    rows = ["| key | type | default | meaning |", "| --- | --- | --- | --- |"]
    for key, field in schema["properties"].items():
        if "const" in field:
            continue
        assert field.get("description"), f"{schema['title']}.{key} needs a docstring"
        default = "required" if key in schema.get("required", ()) else ""
        if field.get("default") not in (None, [], {}):
            default = f"`{json.dumps(field['default'])}`"
        cells = [
            f"`{key}`",
            type_of(field, tables),
            default,
            " ".join(field["description"].split()),
        ]
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    summary = " ".join(schema.get("description", "").partition("\n\n")[0].split())
    return "\n\n".join(filter(None, [heading, summary, "\n".join(rows)])) + "\n"


def title(name, tables):
    kind = tables[name].get("properties", {}).get("kind", {}).get("const")
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removesuffix("Settings")).capitalize()
    return f'`kind = "{kind}"`' if kind else words


def type_of(field, tables):
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        if "properties" not in tables[name]:
            return type_of(tables[name], tables)
        if "const" in tables[name]["properties"].get("kind", {}):  # a choice among one kind
            return "table with a `kind`"
        return f"*{title(name, tables)}* table"
    if "discriminator" in field:
        return "table with a `kind`"
    if options := field.get("anyOf") or field.get("oneOf"):
        named = (type_of(option, tables) for option in options if option.get("type") != "null")
        return " or ".join(dict.fromkeys(named))
    if "enum" in field or "const" in field:
        return ", ".join(
            f"`{json.dumps(value)}`" for value in field.get("enum", [field.get("const")])
        )
    if field.get("type") == "array":
        inner = field.get("items") or field.get("prefixItems", [{}])[0]
        return f"list of {enclosed(inner, tables)}" if inner else "list"
    if isinstance(inner := field.get("additionalProperties"), dict) and inner:
        return f"{enclosed(inner, tables)} by name"
    return (
        "file"
        if field.get("format") == "path"
        else WORDS.get(field.get("type"), field.get("type", "any"))
    )


def enclosed(field, tables):
    words = type_of(field, tables)
    return f"({words})" if " or " in words else words


if __name__ == "__main__":
    page = SECTION.sub(lambda _: reference(), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
