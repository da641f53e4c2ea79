"""The rooms, in the order of the menu."""

from hebbkit.lab.room import Room
from hebbkit.lab.rooms.associator import Associator
from hebbkit.lab.rooms.attractor import Attractor
from hebbkit.lab.rooms.cortex import Cortex
from hebbkit.lab.rooms.demos import Demos
from hebbkit.lab.rooms.detectors import Detectors
from hebbkit.lab.rooms.maps import Maps
from hebbkit.lab.rooms.table import TableRoom
from hebbkit.lab.rooms.tlearn import Tlearn

ROOMS: dict[str, type[Room]] = {
    room.name: room
    for room in (Associator, Attractor, Detectors, Maps, TableRoom, Tlearn, Cortex, Demos)
}
