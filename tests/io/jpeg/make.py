"""Writes the pictures in this folder, with Pillow and cjpeg. Each is 35 x 21, in four flat quarters that meet at 16, 16."""
import io
import pathlib
import subprocess

from PIL import Image

folder = pathlib.Path(__file__).parent
colors = [(200, 30, 40), (20, 180, 60), (30, 50, 220), (128, 128, 128)]
picture = Image.new("RGB", (35, 21))
picture.putdata([colors[2 * (y >= 16) + (x >= 16)] for y in range(21) for x in range(35)])

turned = Image.Exif()
turned[0x0112] = 6
picture.save(folder / "baseline.jpg", quality=95, optimize=True)
picture.save(folder / "progressive.jpg", quality=95, progressive=True)
picture.save(folder / "turned.jpg", quality=95, optimize=True, exif=turned)
picture.convert("L").save(folder / "gray.jpg", quality=95, optimize=True)

# The same colours, with as much black ink as each allows.
inks = Image.new("CMYK", picture.size)
pixels = [picture.getpixel((x, y)) for y in range(21) for x in range(35)]
inks.putdata([(*(255 - round(255 * part / max(rgb)) for part in rgb), 255 - max(rgb)) for rgb in pixels])
inks.save(folder / "cmyk.jpg", quality=95, optimize=True)

portable = io.BytesIO()
picture.save(portable, "PPM")
for name, flags in {"restarts": "-optimize -restart 1B", "arithmetic": "-arithmetic", "rgb": "-optimize -rgb"}.items():
    command = ["cjpeg", "-quality", "95", *flags.split(), "-outfile", folder / f"{name}.jpg"]
    subprocess.run(command, input=portable.getvalue(), check=True)
