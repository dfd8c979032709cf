"""A virtio-mem device in a libvirt domain's XML."""
from xml.etree import ElementTree

SPARE_MIB = 256  # that the device could hold beyond its requested size
MOVABLE = "memhp_default_state=online_movable"
MEMORY = """
  <maxMemory slots='1' unit='MiB'>{most_mib}</maxMemory>
  <cpu><numa><cell id='0' cpus='0' memory='{base_mib}' unit='MiB'/></numa></cpu>
"""
DEVICE = """
    <memory model='virtio-mem'>
      <target>
        <size unit='MiB'>{size_mib}</size><node>0</node><block unit='MiB'>2</block>
        <requested unit='MiB'>{requested_mib}</requested>
      </target>
    </memory>
"""


def domain_parts(max_mib, requested_mib):
    """A domain's `memory` and `memory_device`. `requested_mib` is part of `max_mib`."""
    if not requested_mib:
        return {"memory": f"<memory unit='MiB'>{max_mib}</memory>", "memory_device": ""}
    return {"memory": MEMORY.format(most_mib=max_mib + SPARE_MIB, base_mib=max_mib - requested_mib),
            "memory_device": DEVICE.format(size_mib=requested_mib + SPARE_MIB,
                                           requested_mib=requested_mib)}


def plugged_mib(xml):
    sizes = ElementTree.fromstring(xml).iterfind("devices/memory/target/current")
    return sum(int(size.text) for size in sizes) / 1024
