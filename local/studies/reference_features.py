"""The networks' features by another program, kaldi-native-fbank, from settings that are stated here afresh."""

import numpy as np

from twinvox.arrays import Array

FRONT_ENDS = {"3d-speaker": ("povey", 1), "wespeaker": ("hamming", 32768)}  # the window, and the loudest sample


def reference_fbank(samples: Array, family: str = "3d-speaker") -> Array:
    import kaldi_native_fbank  # of the extra `dev`; a benchmark names it if it is missing

    window, full_scale = FRONT_ENDS[family]
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, 80
    fbank = kaldi_native_fbank.OnlineFbank(options)
    fbank.accept_waveform(16000, np.asarray(full_scale * samples, np.float32))
    fbank.input_finished()
    return np.array([fbank.get_frame(frame) for frame in range(fbank.num_frames_ready)])


def reference_features(samples: Array, family: str = "3d-speaker") -> Array:
    features = reference_fbank(samples, family)
    return features - features.mean(axis=0)
