"""Latitudes and longitudes in degrees, and distances between them in kilometres."""

from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import Floats

RADIUS = 6371.0088
"""The Earth's mean radius in kilometres."""


@dataclass(frozen=True)
class Globe:
    """The surface of a sphere.

    Attributes
    ----------
    lat
        Which of the two coordinates is the latitude.
    manhattan
        Whether a way runs along the person's parallel and then along a meridian, and not along a
        great circle.
    """

    lat: int
    manhattan: bool = False

    def between(self, points: Floats, sites: Floats) -> Floats:
        """Return how far each point is from one site, or from its own."""
        if self.manhattan:
            gaps = np.abs((points - sites + 180) % 360 - 180)
            across = gaps[..., 1 - self.lat] * np.cos(np.radians(points[..., self.lat]))
            return np.asarray(RADIUS * np.radians(gaps[..., self.lat] + across))
        ours, theirs = self.in_space(points), self.in_space(sites)
        apart, together = (np.linalg.norm(v, axis=-1) for v in (ours - theirs, ours + theirs))
        return np.asarray(2 * RADIUS * np.arctan2(apart, together))

    def in_space(self, points: Floats) -> Floats:
        """Return the points in three dimensions, where no way is longer than on the surface."""
        lat, lon = np.radians(points[..., self.lat]), np.radians(points[..., 1 - self.lat])
        parts = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
        return np.asarray(RADIUS * np.stack(parts, axis=-1))

    def unrolled(self, points: Floats, people: Floats) -> Floats:
        """Shift longitudes by whole turns, to cut the map in the people's widest gap."""
        turned = np.sort(people[:, 1 - self.lat] % 360)
        gaps = np.diff(turned, append=turned[0] + 360)
        cut = turned[gaps.argmax()] + gaps.max() / 2
        cut -= 360 * np.ceil((cut - people[:, 1 - self.lat].max()) / 360)
        shifted = points.copy()
        shifted[:, 1 - self.lat] -= 360 * np.floor((points[:, 1 - self.lat] - cut) / 360)
        return shifted

    def least_manhattan(self, points: Floats) -> float:
        """Bound the total way from below: two people together cover the angles between them."""
        half, lats = len(points) // 2, np.sort(points[:, self.lat])
        ordered = points[np.argsort(self.unrolled(points, points)[:, 1 - self.lat])]
        west, east = ordered[:half], ordered[::-1][:half]
        angles = np.abs(((east - west)[:, 1 - self.lat] + 180) % 360 - 180)
        nearer_pole = np.maximum(np.abs(west), np.abs(east))[:, self.lat]
        total = (lats[::-1] - lats)[:half].sum() + angles @ np.cos(np.radians(nearer_pole))
        return float(RADIUS * np.radians(total))
