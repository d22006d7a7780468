"""Reading recordings: when each frame is shown, and the frame itself, upright and in true colour.

`timeline.scan` lists a video's frames without decoding them; `decoding.read_frames` decodes any
of them.
"""
