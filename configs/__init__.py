"""The training configs, installed as `spacy_aste_configs`."""
