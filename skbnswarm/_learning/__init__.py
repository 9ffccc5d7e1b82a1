"""Learning a network from rows: EM, latent nodes and structural EM."""
