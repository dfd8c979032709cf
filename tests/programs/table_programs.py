"""Runs `aerostat replay` and `aerostat fit` on a file with given contents."""
import csv
import json
import subprocess
from xml.etree import ElementTree


class Command:
    def __init__(self, aerostat, name, directory):
        self.words = [aerostat, name]
        self.directory = directory

    def write(self, name, contents):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return name

    def call(self, *arguments, code=0, **options):
        done = subprocess.run([*self.words, *arguments], cwd=self.directory, capture_output=True,
                              encoding="utf-8", timeout=120, **options)
        assert done.returncode == code, done.stderr
        return done

    def text(self, contents, *arguments):
        return self.call(self.write("in.csv", contents), *arguments).stdout

    def json(self, contents, *arguments):
        return json.loads(self.text(contents, "--json", *arguments))

    def error(self, contents, *arguments, code=1):
        return self.call(self.write("in.csv", contents), *arguments, code=code).stderr

    def series(self, contents, *arguments):
        """The columns of --series, by name."""
        rows = list(csv.DictReader(self.text(contents, "--series", "-", *arguments).splitlines()))
        return {name: [float(row[name]) if row[name] else None for row in rows] for name in rows[0]}

    def svg_texts(self, name):
        root = ElementTree.parse(self.directory / name).getroot()
        tags = {element.tag.split("}")[1] for element in root.iter()}
        assert tags == {"svg", "title", "rect", "path", "text"}
        return [element.text for element in root.iter() if element.tag.endswith("text")]
