"""The usual ways to take a frame every few seconds, each as quick as its library allows.

Usage: python sampling_peers.py PEER SECONDS OUT VIDEO...
"""

import sys
from pathlib import Path

BATCH = 8


def moments(duration, every):
    return [index * every for index in range(int(duration / every) + 1) if index * every < duration]


def opencv_seek(video, every):
    import cv2

    capture = cv2.VideoCapture(video)
    rate = capture.get(cv2.CAP_PROP_FPS)
    for moment in moments(capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate, every):
        capture.set(cv2.CAP_PROP_POS_FRAMES, int(moment * rate + 1e-6))
        yield capture.read()[1]


def opencv_grab(video, every):
    import cv2

    capture = cv2.VideoCapture(video)
    rate, position = capture.get(cv2.CAP_PROP_FPS), 0
    for moment in moments(capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate, every):
        while position <= int(moment * rate + 1e-6):
            capture.grab()
            position += 1
        yield capture.retrieve()[1]


def decord(video, every):
    import cv2
    from decord import VideoReader

    reader = VideoReader(video)
    rate = reader.get_avg_fps()
    numbers = [int(moment * rate + 1e-6) for moment in moments(len(reader) / rate, every)]
    for start in range(0, len(numbers), BATCH):
        for picture in reader.get_batch(numbers[start : start + BATCH]).asnumpy():
            yield cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)


def torchcodec(video, every):
    import cv2
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(video, dimension_order="NHWC", num_ffmpeg_threads=0, seek_mode="approximate")
    times = moments(decoder.metadata.duration_seconds, every)
    for start in range(0, len(times), BATCH):
        for picture in decoder.get_frames_played_at(times[start : start + BATCH]).data.numpy():
            yield cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)


PEERS = {peer.__name__: peer for peer in (opencv_seek, opencv_grab, decord, torchcodec)}

if __name__ == "__main__":
    import cv2

    peer, every, out, *videos = sys.argv[1:]
    for video in videos:
        for index, picture in enumerate(PEERS[peer](video, float(every))):
            cv2.imwrite(f"{out}/{Path(video).stem}_{index}.jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])
