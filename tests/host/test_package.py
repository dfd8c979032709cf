"""The package on Debian 13, with a kernel that its service may change."""
import re
import subprocess

from host.lab import KHUGEPAGED, built_package
from programs.waiting import wait_for


def test_the_service_tunes_the_host_until_it_leaves(start_host):
    host = start_host(2048)

    def setting_after(command):
        return host.run(f"{command} > /dev/null 2>&1 && cat {KHUGEPAGED}/max_ptes_none")

    host.manage("[daemon]\ndry_run = yes")
    assert setting_after("true") == "511"
    host.run("rm /etc/aerostat/aerostat.conf.d/test.conf && systemctl reload aerostat")
    wait_for(lambda: "max_ptes_none from 511 to 0" in host.journal(), "the journal to say so", 60)
    assert setting_after("systemctl restart aerostat") == "0"
    assert setting_after("systemctl stop aerostat") == "511"
    assert setting_after("systemctl start aerostat") == "0"
    assert setting_after("dpkg --remove aerostat") == "511"


def test_the_installed_guides_have_no_dead_links(tmp_path):
    subprocess.run(["dpkg-deb", "--extract", built_package(), tmp_path], check=True)
    (tmp_path / "usr/share/common-licenses").symlink_to("/usr/share/common-licenses")
    docs = tmp_path / "usr/share/doc/aerostat"
    links = {link for page in docs.glob("*.md")
             for link in re.findall(r"\]\(([^#):]+)[#)]", page.read_text())}
    assert "safety.md" in links
    assert [link for link in links if not (docs / link).exists()] == []
