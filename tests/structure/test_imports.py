"""Imports run one way between modules too, wherever in a file they stand."""

from graphlib import CycleError, TopologicalSorter

import grimp


def cycle_in(package):
    graph = grimp.build_graph(package, exclude_type_checking_imports=False, cache_dir=None)
    imports = {each: graph.find_modules_directly_imported_by(each) for each in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_no_modules_import_each_other():
    assert cycle_in("stepwell") == []


def test_a_cycle_is_found_behind_type_checking_and_inside_a_function(tmp_path, monkeypatch):
    (package := tmp_path / "knotted").mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("if TYPE_CHECKING:\n    import knotted.b\n")
    (package / "b.py").write_text("def late():\n    import knotted.a\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(cycle_in("knotted")) == {"knotted.a", "knotted.b"}
