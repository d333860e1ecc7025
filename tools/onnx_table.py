"""Print the table of ONNX ops that ends docs/onnx.md."""

import onnx

from vkops.onnx._ops import NEWEST_OPSET, defined_as_function, find_op


def main() -> None:
    rows: dict[str, list[str]] = {"Built in": [], "From ONNX's definition": [], "Refused": []}
    built_in, defined, refused = rows.values()
    for name in sorted({each.name for each in onnx.defs.get_all_schemas() if not each.domain}):
        is_function = defined_as_function(onnx.defs.get_schema(name, NEWEST_OPSET))
        is_built_in = find_op(name, NEWEST_OPSET) or name == "Constant"
        (built_in if is_built_in else defined if is_function else refused).append(name)
    print("| Support | Ops |\n|---|---|")
    for title, names in rows.items():
        print(f"| {title} ({len(names)}) | {', '.join(names)} |")


if __name__ == "__main__":
    main()
