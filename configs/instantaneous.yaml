# Sensors that each see a weighted sum of the sources, with no delay: EEG, ECG, panned stereo.
#   bss separate sample_data/sensors.csv --config configs/instantaneous.yaml

model: instantaneous
channels: auto  # every column that is a signal, or a list such as [Fp1, Fp2, Cz]
rate: auto      # from the time column; give it in Hz if there is none
